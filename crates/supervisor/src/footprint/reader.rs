//! Gathers the lines of every thread, and of every process.

use super::series::Series;
use super::tally::{Classes, Lines, Names, PageKey, Tally};
use super::thread::{Atlas, Period, ThreadLines, Timeline};
use crate::collect::CodeTable;
use crate::error::Result;
use crate::streams::{Intricate, Knowledge, Reader, Stream};
use abacist_protocol::memory::{Note, Windows};
use abacist_protocol::trace::{Event, Kind};
use abacist_recording::footprint::{Footprint, ThreadFootprint, Window};
use foldhash::HashMap;
use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

#[derive(Default)]
pub struct ProcessLines {
    pub lines: Classes,
    /// In the order that they began.
    pub threads: Vec<ThreadRows>,
}

#[derive(Default)]
pub struct ThreadRows {
    pub lines: Classes,
    /// None unless their length is fixed.
    pub periods: Vec<Period>,
}

struct Finished {
    pid: u64,
    tid: u64,
    image: u64,
    tally: Tally,
    timeline: Timeline,
}

#[derive(Default)]
struct Process {
    running_threads: usize,
    /// It is gone once no thread can start in the process any more.
    code: Weak<RefCell<CodeTable>>,
    pages: HashMap<PageKey, Lines>,
}

#[derive(Clone, Copy)]
pub struct FootprintRequest {
    /// The logarithm of the size of what is counted.
    pub line_bits: u32,
    pub windows: Windows,
}

pub struct Footprints {
    line_bits: u32,
    windows: Windows,
    names: Names,
    running: HashMap<u64, (ThreadLines, Intricate)>,
    /// By image.
    processes: HashMap<u64, Process>,
    process_tallies: BTreeMap<u64, Tally>,
    /// By id.
    threads: BTreeMap<u64, Finished>,
}

impl Footprints {
    pub fn new(FootprintRequest { line_bits, windows }: FootprintRequest) -> Self {
        let (names, running, processes, process_tallies, threads) = Default::default();
        Self { line_bits, windows, names, running, processes, process_tallies, threads }
    }

    /// So that a long build keeps only the pages of the processes that are running.
    fn sum_up(&mut self, has_ended: impl Fn(&Process) -> bool) {
        for (image, process) in self.processes.extract_if(|_, process| has_ended(process)) {
            let tally = self.process_tallies.entry(image).or_default();
            for (key, lines) in process.pages {
                self.names.tallies[key.mapping as usize].1.add(lines);
                tally.add(lines);
            }
        }
    }

    /// By process id. An exec begins no other process or thread here, and its lines are added.
    pub fn by_process(mut self) -> BTreeMap<u64, ProcessLines> {
        self.sum_up(|_| true);
        let add = |sums: &mut Classes, more: Classes| sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
        let (mut processes, mut numbers) = (BTreeMap::<u64, ProcessLines>::new(), HashMap::default());
        for Finished { pid, tid, image, tally, timeline } in self.threads.into_values() {
            let ProcessLines { lines, threads } = processes.entry(pid).or_default();
            add(lines, self.process_tallies.remove(&image).unwrap_or_default().lines);
            let number = *numbers.entry((pid, tid)).or_insert(threads.len());
            threads.resize_with(threads.len().max(number + 1), ThreadRows::default);
            add(&mut threads[number].lines, tally.lines);
            if let Timeline::Fixed(periods) = timeline {
                threads[number].periods.extend(periods);
            }
        }
        processes
    }

    pub fn conclude(mut self) -> Footprint {
        self.sum_up(|_| true);
        let mut mappings: Vec<_> = self.names.tallies.into_iter().map(|(name, tally)| (name, tally.extent())).collect();
        mappings.sort_by_cached_key(|(name, extent)| (Reverse(extent.lines.touched), name.clone()));
        let threads = self.threads.into_values().map(|Finished { pid, tid, tally, timeline, .. }| {
            let (window_len, windows) = match timeline {
                Timeline::Doubling(series) => (series.window_len(), series.windows()),
                Timeline::Fixed(periods) => {
                    let windows = periods.iter().map(|it| Window {
                        start: it.start,
                        extent: it.tally.extent(),
                        new_lines: it.new_lines,
                    });
                    (self.windows.instructions, windows.collect())
                }
            };
            ThreadFootprint { pid, tid, extent: tally.extent(), window_len, windows }
        });
        Footprint { mappings, threads: threads.collect() }
    }
}

impl Reader for Footprints {
    fn start(&mut self, thread: &Stream) {
        let timeline = if self.windows == Windows::default() {
            Timeline::Doubling(Series::default())
        } else {
            Timeline::Fixed(Vec::new())
        };
        self.running.insert(thread.id, (ThreadLines::new(self.line_bits, timeline), Intricate::default()));
        self.processes.entry(thread.image).or_default().running_threads += 1;
        self.sum_up(|process| process.running_threads == 0 && process.code.strong_count() == 0);
    }

    fn read(&mut self, thread: &Stream, events: &[Event], _: &mut Knowledge) -> Result<()> {
        let (lines, intricate) = self.running.get_mut(&thread.id).expect("the thread has started");
        let code = thread.code.borrow();
        let mut atlas = Atlas { mappings: &code.mappings, names: &mut self.names };
        let mut notes = events.iter().filter(|event| thread.is_counting && event.tag().is(Kind::Memory));
        notes.try_for_each(|&event| lines.take(Note(event), intricate, &mut atlas))
    }

    fn finish(&mut self, thread: &Stream, _: Option<u64>) -> Result<()> {
        let (timeline, pages) = self.running.remove(&thread.id).expect("the thread has started").0.finish();
        let (process, mut tally) = (self.processes.entry(thread.image).or_default(), Tally::default());
        (process.running_threads, process.code) = (process.running_threads - 1, Rc::downgrade(&thread.code));
        for (key, lines) in pages {
            process.pages.entry(key).or_default().include(lines);
            tally.add(lines);
        }
        self.threads
            .insert(thread.id, Finished { pid: thread.pid, tid: thread.tid, image: thread.image, tally, timeline });
        Ok(())
    }
}
