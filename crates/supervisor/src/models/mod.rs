//! The models of caches and of a branch predictor. Each thread has its own, which keep running while it is out of scope.

mod cache;
mod options;
mod predictor;
mod processor;
mod record;
#[cfg(test)]
mod tests;

pub use cache::Geometry;
pub use options::ModelOptions;

use crate::collect::Counted;
use crate::error::Result;
use crate::streams::{Intricate, Knowledge, Reader, Stream};
use abacist_protocol::memory::{Note, Site};
use abacist_protocol::trace::{Event, Kind};
use abacist_report::MODEL_METRICS;
use foldhash::HashMap;
use processor::Processor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    DataReads,
    DataWrites,
    I1Misses,
    D1ReadMisses,
    D1WriteMisses,
    LlInstructionMisses,
    LlReadMisses,
    LlWriteMisses,
    ConditionalBranches,
    ConditionalMispredictions,
    IndirectBranches,
    IndirectMispredictions,
}

/// By [`Cost`], which is in the order of [`MODEL_METRICS`].
pub type Costs = [u64; MODEL_METRICS.len()];

pub fn add(sums: &mut Costs, costs: &Costs) {
    sums.iter_mut().zip(costs).for_each(|(sum, cost)| *sum = sum.wrapping_add(*cost));
}

fn three_numbers(text: &str) -> Option<[u64; 3]> {
    text.split(',').map(|number| number.parse().ok()).collect::<Option<Vec<u64>>>()?.try_into().ok()
}

pub struct ThreadModels {
    processor: Processor,
    intricate: Intricate,
    /// Since its code or its account last changed.
    sites: HashMap<Site, Costs>,
}

impl ThreadModels {
    /// `charge` is told of each cost too.
    #[inline(always)]
    pub fn take(&mut self, note: Note, is_counting: bool, mut charge: impl FnMut(Cost, u64)) -> Result<()> {
        self.processor.take(note, &mut self.intricate, &mut |site, cost, amount| {
            if is_counting {
                self.sites.entry(site).or_default()[cost as usize] += amount;
                charge(cost, amount);
            }
        })
    }
}

/// An instruction: the index of its block, unless that is not kept, and its place there.
type Place = Option<(u32, u8)>;

/// A [`Reader`], unless another drives it through [`Self::of`] and [`Self::after_batch`].
pub struct Models<'a> {
    options: &'a ModelOptions,
    measured: Vec<Cost>,
    keeps_threads_apart: bool,
    running: HashMap<u64, ThreadModels>,
    totals: HashMap<u64, Costs>,
    /// With the thread, if they are kept apart.
    places: HashMap<(Option<u64>, Place), Costs>,
}

impl<'a> Models<'a> {
    /// `None` if the options ask for none.
    pub fn new(options: &'a ModelOptions, keeps_threads_apart: bool) -> Option<Self> {
        let (running, totals, places) = Default::default();
        (options.cache || options.branches).then(|| Self {
            options,
            measured: options.costs(),
            keeps_threads_apart,
            running,
            totals,
            places,
        })
    }

    pub fn of(&mut self, thread: &Stream) -> &mut ThreadModels {
        self.running.get_mut(&thread.id).expect("the thread has started")
    }

    pub fn after_batch(&mut self, thread: &Stream, events: &[Event]) -> Result<()> {
        if events.last().is_some_and(|last| last.tag().is(Kind::NewCode)) { self.settle(thread) } else { Ok(()) }
    }

    /// Sites mean something only in the code that the thread has now.
    fn settle(&mut self, thread: &Stream) -> Result<()> {
        let (account, code) = (thread.account, thread.code.borrow());
        for (site, costs) in std::mem::take(&mut self.of(thread).sites) {
            let place = match code.get(site.block())?.0 {
                Counted::Block(index) => Some((index, site.index() as u8)),
                _ => None,
            };
            self.charge(account, place, &costs);
        }
        Ok(())
    }

    fn charge(&mut self, account: u64, place: Place, costs: &Costs) {
        add(self.totals.entry(account).or_default(), costs);
        add(self.places.entry((self.keeps_threads_apart.then_some(account), place)).or_default(), costs);
    }
}

impl Reader for Models<'_> {
    fn start(&mut self, thread: &Stream) {
        let (intricate, sites) = Default::default();
        self.running.insert(thread.id, ThreadModels { processor: Processor::new(self.options), intricate, sites });
    }

    fn read(&mut self, thread: &Stream, events: &[Event], _: &mut Knowledge) -> Result<()> {
        let models = self.of(thread);
        for &event in events.iter().filter(|event| event.tag().is(Kind::Memory)) {
            models.take(Note(event), thread.is_counting, |_, _| {})?;
        }
        self.after_batch(thread, events)
    }

    fn finish(&mut self, thread: &Stream, _: Option<u64>) -> Result<()> {
        self.settle(thread)?;
        self.running.remove(&thread.id);
        Ok(())
    }
}
