//! Gives each process a trace of its own.

use super::tracer::{Format, Tracer};
use crate::error::Result;
use crate::streams::{Knowledge, Reader, Stream};
use abacist_protocol::trace::Event;
use foldhash::{HashMap, HashSet};

pub struct Process {
    pub pid: u64,
    pub is_child: bool,
    /// It has had a trace before, as happens at an exec.
    pub goes_on: bool,
}

type Open<F> = Box<dyn FnMut(Process) -> abacist_launch::Result<Tracer<F>>>;

pub struct PerProcess<F> {
    open: Open<F>,
    /// By process id, with the number of its threads that have not finished.
    tracers: HashMap<u64, (Tracer<F>, usize)>,
    seen: HashSet<u64>,
    root: Option<u64>,
    /// A note for each trace that was cut off, or what went wrong with it.
    endings: Vec<abacist_launch::Result<String>>,
}

impl<F> PerProcess<F> {
    pub fn new(open: impl FnMut(Process) -> abacist_launch::Result<Tracer<F>> + 'static) -> Self {
        let (tracers, seen, endings) = Default::default();
        Self { open: Box::new(open), tracers, seen, root: None, endings }
    }

    /// Returns the notes.
    pub fn conclude(self) -> abacist_launch::Result<Vec<String>> {
        self.endings.into_iter().collect()
    }
}

impl<F: Format> Reader for PerProcess<F> {
    fn start(&mut self, thread: &Stream) {
        let pid = thread.pid;
        if !self.tracers.contains_key(&pid) {
            let is_child = *self.root.get_or_insert(pid) != pid;
            match (self.open)(Process { pid, is_child, goes_on: !self.seen.insert(pid) }) {
                Ok(tracer) => drop(self.tracers.insert(pid, (tracer, 0))),
                Err(error) => self.endings.push(Err(error)),
            }
        }
        let Some((tracer, threads)) = self.tracers.get_mut(&pid) else { return thread.has_enough_steps.set(true) };
        *threads += 1;
        tracer.start(thread);
    }

    fn read(&mut self, thread: &Stream, events: &[Event], knowledge: &mut Knowledge) -> Result<()> {
        self.tracers.get_mut(&thread.pid).map_or(Ok(()), |(tracer, _)| tracer.read(thread, events, knowledge))
    }

    fn finish(&mut self, thread: &Stream, total: Option<u64>) -> Result<()> {
        let Some((tracer, threads)) = self.tracers.get_mut(&thread.pid) else { return Ok(()) };
        tracer.finish(thread, total)?;
        *threads = threads.saturating_sub(1);
        if *threads == 0 {
            self.endings
                .extend(self.tracers.remove(&thread.pid).and_then(|(tracer, _)| tracer.sink.conclude().transpose()));
        }
        Ok(())
    }
}
