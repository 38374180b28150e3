//! Sampling by perf events: the kernel's timer copies the registers and the top of the stack, and stops nothing.

mod record;

use crate::cli::Options;
use crate::error::Error;
use crate::feed::{CallStack, Feed, Message, Sample};
use crate::image::{Image, Library};
use crate::subject::Subject;
use crate::{Session, arch};
use abacist_counters::{Access, Linux, Obstacle, Sampler, Sampling, check_access, explain_failure};
use abacist_launch::{Ending, Span, Usage, grouped, proc};
use abacist_unwind::End;
use foldhash::HashMap;
use record::{Body, Record};
use rustix::io::Errno;
use rustix::process::Pid;
use rustix::time::{ClockId, clock_gettime};
use std::sync::Arc;
use std::time::Duration;

/// A new process's arguments can be read only while it lives.
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

pub struct Events {
    sampler: Sampler,
    period: Duration,
    /// Why time in the kernel is not sampled.
    kernel_denial: Option<Obstacle>,
}

/// Whether this process could sample a child by perf events.
pub fn check_events() -> Result<(), Obstacle> {
    open(Duration::from_millis(1), &[rustix::process::getpid()], false).map(drop)
}

fn open(period: Duration, threads: &[Pid], enable_on_exec: bool) -> Result<Events, Obstacle> {
    let kernel_denial = check_access(&Linux, Access::KernelMode).err();
    let sampling = Sampling { period, registers: arch::PERF_MASK, in_kernel: kernel_denial.is_none(), enable_on_exec };
    let sampler =
        Sampler::open(&sampling, threads).map_err(|errno| match (check_access(&Linux, Access::UserMode), errno) {
            (Err(obstacle), _) => obstacle,
            (_, Errno::ACCESS | Errno::PERM) => Obstacle::new("the process is another user's", "run with `sudo`"),
            (_, Errno::NOMEM) => Obstacle::new("too little memory may be locked", "raise `ulimit -l`"),
            (_, errno) => explain_failure(errno),
        })?;
    Ok(Events { sampler, period, kernel_denial })
}

impl Events {
    pub fn open(options: &Options, subject: &Subject) -> Result<Self, Obstacle> {
        let threads: Vec<Pid> = subject.processes.iter().flat_map(|&process| proc::threads(process)).collect();
        open(options.period(), &threads, subject.is_launched)
    }

    pub fn sample(mut self, subject: Subject, feed: Feed) -> Result<Session, Error> {
        let is_launched = subject.is_launched;
        let mut watch = Watch::new(Library::new(feed, is_launched));
        if is_launched {
            watch.first_command = Some(subject.command());
        } else {
            self.sampler.enable();
            subject.processes.iter().for_each(|&process| watch.adopt(process));
        }
        subject.run(|span| {
            let ending = self.follow(&mut watch, span)?;
            let usage = span.job().filter(|_| is_launched).map(|job| job.usage());
            Ok(Session { ending, method: "perf events", notes: self.notes(&watch, usage) })
        })
    }

    fn follow(&mut self, watch: &mut Watch, span: &mut Span) -> Result<Ending, Error> {
        let (mut waiting, mut has_hung_up) = (Vec::new(), false);
        loop {
            if has_hung_up {
                span.sleep(LONGEST_PAUSE.min(self.period * self.sampler.samples_per_ring() / 4), &[]);
            } else {
                let states = span.sleep(LONGEST_PAUSE, &self.sampler.doorbells());
                has_hung_up = states.iter().any(|state| state.contains(rustix::event::PollFlags::HUP));
            }
            let ending = span.ending()?;
            // All that led to a record from before now is in some ring by now. Later ones wait for the next round.
            let now = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default().as_nanos() as u64;
            self.sampler.drain(|bytes| waiting.extend(record::parse(bytes)));
            waiting.sort_by_key(|record: &Record| record.time);
            let ready = waiting.partition_point(|record| record.time <= now || ending.is_some());
            waiting.drain(..ready).for_each(|record| watch.take(record));
            watch.library.feed.send_if_due();
            if let Some(ending) = ending {
                return Ok(ending);
            }
        }
    }

    fn notes(&self, watch: &Watch, usage: Option<Usage>) -> Vec<String> {
        let mut notes = vec![match &self.kernel_denial {
            None => "Sampled by perf events. Time in the kernel is charged to the code that entered it.".into(),
            Some(Obstacle { cause, cure }) => {
                format!(
                    "Sampled by perf events, in user mode only, because {cause}. For time in the kernel too: {cure}."
                )
            }
        }];
        if watch.lost > 0 {
            let lost = grouped(watch.lost);
            notes.push(format!(
                "{lost} samples and other records were lost, since we fell behind. Lower -F, or raise `ulimit -l`."
            ));
        }
        if watch.was_throttled {
            notes.push("The kernel dropped samples to keep within kernel.perf_event_max_sample_rate. Lower -F.".into());
        }
        let used = usage.map_or(0.0, |usage| (usage.user + usage.system).as_secs_f64());
        let sampled = watch.samples as f64 * self.period.as_secs_f64();
        if sampled < 0.9 * used - 10.0 * self.period.as_secs_f64() {
            notes.push(format!(
                "The samples cover {sampled:.2} s of the {used:.2} s of CPU time that the program used."
            ));
        }
        notes
    }
}

/// The processes and threads, as the records so far describe them.
struct Watch {
    library: Library,
    /// Each with its number of threads.
    images: HashMap<Pid, (Image, usize)>,
    names: HashMap<Pid, Arc<str>>,
    /// The arguments of the first exec, which are known without asking.
    first_command: Option<Vec<String>>,
    samples: u64,
    lost: u64,
    was_throttled: bool,
}

impl Watch {
    fn new(library: Library) -> Self {
        let (images, names, first_command, samples, lost, was_throttled) = Default::default();
        Self { library, images, names, first_command, samples, lost, was_throttled }
    }

    /// Learns from /proc about a process whose beginning we did not see.
    fn adopt(&mut self, process: Pid) {
        let (mut image, threads) = (self.library.new_image(process, proc::command(process)), proc::threads(process));
        self.library.refresh(&mut image, threads.last().copied().unwrap_or(process));
        self.names.extend(threads.iter().map(|&thread| (thread, proc::name(thread).into())));
        self.images.insert(process, (image, threads.len()));
    }

    fn take(&mut self, Record { pid, tid, body, .. }: Record) {
        match body {
            Body::Sample { in_kernel, state } => {
                if !self.images.contains_key(&pid) {
                    self.adopt(pid);
                }
                let image = &self.images[&pid].0;
                let unwound = state.map(|mut state| self.library.unwind(image, &state.0, &mut state.1));
                let stack = match unwound {
                    // In an exec, the registers are still those of the program that has gone.
                    Some((stack, End::Lost)) if in_kernel && stack.frames.is_empty() => {
                        CallStack { is_whole: true, ..stack }
                    }
                    Some((stack, _)) => stack,
                    None => CallStack::default(),
                };
                let (program, thread_name) = (image.program.clone(), self.names.get(&tid).cloned().unwrap_or_default());
                let sample =
                    Sample { program, tid: tid.as_raw_pid() as u64, thread_name, stack, weight: 1, is_waiting: false };
                self.library.feed.push(Message::Sample(sample));
                self.samples += 1;
            }
            Body::Mapped(region) => {
                if let Some((image, _)) = self.images.get_mut(&pid) {
                    self.library.map(image, &region);
                }
            }
            Body::Named { name, by_exec } => {
                if by_exec {
                    // By now the process may have gone, or gone on to another program.
                    let current =
                        || Some(proc::command(pid)).filter(|command| !command.is_empty() && proc::name(pid) == name);
                    let command = self.first_command.take().or_else(current).unwrap_or_else(|| vec![name.clone()]);
                    self.images.insert(pid, (self.library.new_image(pid, command), 1));
                }
                self.names.insert(tid, name.into());
            }
            Body::Started { parent, parent_thread } => {
                self.names.insert(tid, self.names.get(&parent_thread).cloned().unwrap_or_default());
                match self.images.get_mut(&parent) {
                    Some((_, threads)) if parent == pid => *threads += 1,
                    Some((image, _)) => {
                        let child = self.library.fork(image, pid);
                        self.images.insert(pid, (child, 1));
                    }
                    None => {}
                }
            }
            Body::Exited => {
                self.names.remove(&tid);
                match self.images.get_mut(&pid) {
                    Some((_, threads @ 2..)) => *threads -= 1,
                    _ => drop(self.images.remove(&pid)),
                }
            }
            Body::Lost(records) => self.lost = self.lost.saturating_add(records),
            Body::Throttled => self.was_throttled = true,
        }
    }
}
