//! A traced process and its threads, as /proc shows them.

use super::memory::Memory;
use super::repair::Remainder;
use crate::feed::CallStack;
use crate::image::{Image, Library};
use abacist_launch::proc;
use abacist_unwind::{End, PC, Registers, SP};
use rustix::process::Pid;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Mappings are read again after this many times what that takes: at any sample, and when one seems to be missing.
const ROUTINE_REFRESH: u32 = 200;
const URGENT_REFRESH: u32 = 4;

pub struct Process {
    pub image: Image,
    memory: Option<File>,
    refreshed: Option<(Instant, Duration)>,
}

impl Process {
    pub fn new(library: &mut Library, pid: Pid, thread: Pid) -> Self {
        let memory = File::open(format!("/proc/{thread}/mem")).ok();
        Self { image: library.new_image(pid, proc::command(thread)), memory, refreshed: None }
    }

    pub fn memory(&self) -> Memory<'_> {
        Memory::new(self.memory.as_ref())
    }

    pub fn unwind(&mut self, library: &mut Library, thread: Pid, registers: &Registers) -> CallStack {
        let is_fresh = self.refresh_after(ROUTINE_REFRESH, library, thread);
        match library.unwind(&self.image, registers, &mut self.memory()) {
            (_, End::Lost) if !is_fresh && self.refresh_after(URGENT_REFRESH, library, thread) => {
                library.unwind(&self.image, registers, &mut self.memory()).0
            }
            (stack, _) => stack,
        }
    }

    fn refresh_after(&mut self, factor: u32, library: &mut Library, thread: Pid) -> bool {
        let is_due = self.refreshed.is_none_or(|(at, cost)| at.elapsed() > cost * factor);
        if is_due {
            let started = super::own_cpu_time();
            library.refresh(&mut self.image, thread);
            self.refreshed = Some((Instant::now(), super::own_cpu_time() - started));
        }
        is_due
    }
}

pub struct Thread {
    pub process: Pid,
    pub name: Arc<str>,
    stat: Option<File>,
    schedstat: Option<File>,
    /// The CPU time that samples have accounted for.
    accounted_ns: u64,
    /// The last stack, and how many times the thread had been given a CPU if it has slept there since.
    pub stack: CallStack,
    pub asleep_since: Option<u64>,
    /// The system call in which it was last stopped while asleep, and its registers then.
    pub last_sleep: Option<(String, Option<Registers>)>,
    /// We have asked for a stop, which will stand for these samples of wall time: running and waiting.
    pub interrupted: Option<[u64; 2]>,
    pub remainder: Option<Remainder>,
    /// Job control has stopped it.
    pub is_suspended: bool,
}

impl Thread {
    pub fn new(process: Pid, thread: Pid, period: Duration) -> Self {
        let open = |file| File::open(format!("/proc/{process}/task/{thread}/{file}")).ok();
        let (name, stack, asleep_since, last_sleep, interrupted, remainder, is_suspended) = Default::default();
        let (stat, schedstat) = (open("stat"), open("schedstat"));
        let mut thread = Self {
            process,
            name,
            stat,
            schedstat,
            accounted_ns: 0,
            stack,
            asleep_since,
            last_sleep,
            interrupted,
            remainder,
            is_suspended,
        };
        // With a random phase, even a thread that runs for less than a period has its fair chance of a sample.
        thread.accounted_ns =
            thread.schedule().map_or(0, |(ran, _)| ran).wrapping_sub(fastrand::u64(..period.as_nanos() as u64));
        thread
    }

    /// The letter that `ps` shows. This also keeps the name current.
    pub fn state(&mut self) -> Option<u8> {
        let mut text = [0; 128];
        let len = self.stat.as_ref()?.read_at(&mut text, 0).ok()?;
        let (start, end) =
            (text.iter().position(|&byte| byte == b'(')?, text[..len].iter().rposition(|&byte| byte == b')')?);
        let name = String::from_utf8_lossy(text.get(start + 1..end)?);
        if *self.name != *name {
            self.name = name.into();
        }
        text.get(end + 2).copied()
    }

    /// Its CPU time, which is current only while it is off the CPU, and how many times it has been given one.
    pub fn schedule(&self) -> Option<(u64, u64)> {
        let mut text = [0; 64];
        let len = self.schedstat.as_ref()?.read_at(&mut text, 0).ok()?;
        let mut numbers = str::from_utf8(&text[..len]).ok()?.split_whitespace().map(|number| number.parse().ok());
        Some((numbers.next()??, numbers.nth(1)??)).filter(|&(_, turns)| turns != 0)
    }

    /// The whole periods of CPU time that no sample stands for yet. One, if the kernel does not say.
    pub fn take_cpu_periods(&mut self, period: Duration) -> u64 {
        let Some((ran, _)) = self.schedule() else { return 1 };
        let periods = ran.wrapping_sub(self.accounted_ns) / period.as_nanos() as u64;
        self.accounted_ns = self.accounted_ns.wrapping_add(periods * period.as_nanos() as u64);
        periods
    }
}

/// The two registers that end a sleeping thread's `syscall` file.
pub fn sleeping_registers(call: &str) -> Option<Registers> {
    let numbers = call.split_whitespace().rev().map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
    [PC, SP].into_iter().zip(numbers).map(|(register, value)| Some((register, value?))).collect()
}
