//! Follows threads through their stops, and samples them at each tick.

use super::ptrace;
use super::repair::repair;
use super::task::{Process, Thread, sleeping_registers};
use crate::arch::PTRACE_ORDER;
use crate::feed::{CallStack, Message, Sample};
use crate::image::Library;
use abacist_launch::{Signal, proc};
use foldhash::HashMap;
use rustix::process::Pid;
use std::time::Duration;

const SYSTEM_CALL_STOP: i32 = libc::SIGTRAP | 0x80;

pub struct Tracer {
    pub library: Library,
    period: Duration,
    is_wall: bool,
    processes: HashMap<Pid, Process>,
    threads: HashMap<Pid, Thread>,
    is_leaving: bool,
}

impl Tracer {
    pub fn new(library: Library, period: Duration, is_wall: bool) -> Self {
        Self { library, period, is_wall, processes: HashMap::default(), threads: HashMap::default(), is_leaving: false }
    }

    pub fn knows(&self, thread: Pid) -> bool {
        self.threads.contains_key(&thread)
    }

    pub fn is_idle(&self) -> bool {
        self.threads.is_empty()
    }

    /// Whether some thread is in a state that only we can bring it out of.
    pub fn has_unfinished_business(&self) -> bool {
        self.threads.values().any(|thread| thread.interrupted.is_some() || thread.remainder.is_some())
    }

    pub fn add(&mut self, process: Pid, thread: Pid) {
        self.processes.entry(process).or_insert_with(|| Process::new(&mut self.library, process, thread));
        self.threads.insert(thread, Thread::new(process, thread, self.period));
    }

    /// The first thread's end is reported last.
    pub fn remove(&mut self, thread: Pid) {
        self.threads.remove(&thread);
        self.processes.remove(&thread);
    }

    /// From now on, each thread is let go at its next stop.
    pub fn leave(&mut self) {
        self.is_leaving = true;
        self.threads
            .iter()
            .filter(|(_, thread)| thread.remainder.is_some())
            .for_each(|(&tid, _)| ptrace::interrupt(tid));
    }

    /// `periods` of wall time have passed since the last tick.
    pub fn tick(&mut self, periods: u64) {
        for (&tid, thread) in &mut self.threads {
            let (Some(process), Some(state)) = (self.processes.get_mut(&thread.process), thread.state()) else {
                continue;
            };
            let is_running = state == b'R';
            // A thread in a stop of ours would otherwise be running.
            let is_waiting = !is_running && (state != b't' || thread.is_suspended);
            let shares = if is_waiting { [0, periods] } else { [periods, 0] };
            if b"ZX".contains(&state) || !(self.is_wall || is_running) {
                continue;
            }
            if let Some(owed) = &mut thread.interrupted {
                *owed = [owed[0] + shares[0], owed[1] + shares[1]];
            } else if thread.remainder.is_some()
                || (is_waiting && find_sleeper(&mut self.library, process, tid, thread))
            {
                let shares = if self.is_wall { shares } else { [thread.take_cpu_periods(self.period), 0] };
                emit(&mut self.library, process, tid, thread, shares);
            } else {
                thread.interrupted = Some(shares);
                ptrace::interrupt(tid);
            }
        }
    }

    /// Deals with a stop, and resumes the thread. Returns the signal if it is job control that stopped it.
    pub fn stopped(&mut self, tid: Pid, status: i32) -> Option<Signal> {
        let (event, signal) = (status >> 16, libc::WSTOPSIG(status));
        if event == libc::PTRACE_EVENT_EXEC {
            self.processes.remove(&tid);
            self.threads.retain(|_, thread| thread.process != tid);
        }
        if !self.knows(tid) {
            self.add(proc::process_of(tid).unwrap_or(tid), tid);
        }
        let thread = self.threads.get_mut(&tid)?;
        let process = self.processes.get_mut(&thread.process)?;
        let is_system_call = signal == SYSTEM_CALL_STOP;
        let delivered = if event == 0 && !is_system_call { signal } else { 0 };
        thread.is_suspended = event == libc::PTRACE_EVENT_STOP && signal != libc::SIGTRAP;
        match thread.remainder.take() {
            Some(remainder) if is_system_call => thread.remainder = remainder.advance(tid),
            Some(remainder) => remainder.abandon(tid),
            None => {}
        }
        // Any stop answers an interrupt.
        let (owed, raw) = (thread.interrupted.take(), ptrace::registers(tid).filter(|_| !is_system_call));
        let is_cut_short = (event == 0 || event == libc::PTRACE_EVENT_STOP) && !thread.is_suspended;
        if let Some(raw) = raw.filter(|_| is_cut_short) {
            thread.remainder = repair(tid, raw, delivered, &mut process.memory());
        }
        let shares = owed.map(|owed| if self.is_wall { owed } else { [thread.take_cpu_periods(self.period), 0] });
        if shares.is_some_and(|shares| shares != [0, 0]) || (thread.remainder.is_some() && !is_system_call) {
            let registers = raw.map(|raw| PTRACE_ORDER.into_iter().zip(raw).collect());
            if let Some((_, slot @ None)) = &mut thread.last_sleep {
                *slot = registers;
            }
            let unwound = registers.map(|registers| process.unwind(&mut self.library, tid, &registers));
            (thread.stack, thread.asleep_since) = (unwound.unwrap_or_default(), None);
            emit(&mut self.library, process, tid, thread, shares.unwrap_or_default());
        }
        if self.is_leaving {
            thread.remainder.take().into_iter().for_each(|remainder| remainder.abandon(tid));
            ptrace::detach(tid, delivered);
            self.threads.remove(&tid);
        } else if thread.is_suspended {
            ptrace::listen(tid);
            return Some(Signal(signal));
        } else {
            ptrace::resume(tid, delivered, thread.remainder.is_some());
        }
        None
    }
}

/// Gets a sleeping thread's stack without waking it. That fails where a frame needs a register that /proc does not
/// show, and then the thread is stopped, but only once for each call, or its timeout would never run out.
fn find_sleeper(library: &mut Library, process: &mut Process, tid: Pid, thread: &mut Thread) -> bool {
    let turns = |thread: &Thread| thread.schedule().map(|(_, turns)| turns);
    let before = turns(thread);
    if before.is_some() && before == thread.asleep_since {
        return true;
    }
    let call = proc::read(tid, "syscall").unwrap_or_default();
    let remembered = thread.last_sleep.as_ref().filter(|(last, _)| *last == call).map(|(_, registers)| *registers);
    let registers = remembered.flatten().or_else(|| sleeping_registers(&call).filter(|_| !call.is_empty()));
    let stack = registers.map_or_else(CallStack::default, |registers| process.unwind(library, tid, &registers));
    if turns(thread) != before || call.starts_with("running") {
        return false;
    }
    if !stack.is_whole && remembered.is_none() && !thread.is_suspended {
        thread.last_sleep = Some((call, None));
        return false;
    }
    (thread.stack, thread.asleep_since) = (stack, before);
    true
}

fn emit(library: &mut Library, process: &Process, tid: Pid, thread: &Thread, [running, waiting]: [u64; 2]) {
    for (weight, is_waiting) in [(running, false), (waiting, true)].into_iter().filter(|&(weight, _)| weight > 0) {
        let (program, thread_name, stack) = (process.image.program.clone(), thread.name.clone(), thread.stack.clone());
        let sample = Sample { program, tid: tid.as_raw_pid() as u64, thread_name, stack, weight, is_waiting };
        library.feed.push(Message::Sample(sample));
    }
}
