//! Learns from the counts which way hot branches go, and retires their regions, so that the next translation can
//! [chain](abacist_x86::chain) their blocks.

use super::entries::AddressMap;
use super::{Cache, RegionId};
use abacist_protocol::GuestAddress;
use abacist_x86::chain::{Bias, Ending};
use abacist_x86::region::Block;
use alloc::vec::Vec;

/// A block that has run this often will probably repay a new translation of its region.
const HOT: i64 = 16_000;
/// A branch that has run less often than this is left as it is.
const WARM: i64 = 1000;
/// A way out of a chain costs about as much as this many counters, so it must be taken less than once in as many times.
const RARE: i64 = 4;
/// Looking at this many blocks costs far less than chains would have saved between two reports of heat.
const BLOCKS_PER_REPORT: usize = 4000;
const LONGEST_PATIENCE: usize = 32;

#[derive(Default)]
pub struct Biases {
    /// By where the branch ends. They outlast flushes.
    known: AddressMap<Bias>,
    reports: usize,
    /// Grows while learning finds nothing to mend.
    patience: usize,
    /// For tests.
    pub guesses: bool,
}

impl Biases {
    #[inline]
    pub(super) fn of(&self, end: GuestAddress) -> Option<Bias> {
        const GUESSES: [Option<Bias>; 5] =
            [Some(Bias::Falls), Some(Bias::Jumps), None, Some(Bias::Falls), Some(Bias::Jumps)];
        let guess = || GUESSES[end.0 as usize % GUESSES.len()].filter(|_| self.guesses);
        self.known.get(&end).copied().or_else(guess)
    }
}

/// How often a block ran, and how often control left its chain right after it.
#[derive(Clone, Copy, Default)]
struct Flow {
    runs: i64,
    side_exits: i64,
}

impl Flow {
    /// With some slack, so that a branch near the limit does not go back and forth.
    fn leaks(self) -> bool {
        self.side_exits * RARE > self.runs + self.runs / 2
    }
}

impl Cache {
    /// Takes a report that some code is hot, and returns whether it is time to learn.
    pub fn is_worth_learning(&mut self) -> bool {
        self.biases.reports += 1;
        self.biases.reports > (1 + self.biases.patience) * (1 + self.blocks.len() / BLOCKS_PER_REPORT)
    }

    /// A region's warm blocks, each with its address.
    fn flows(
        &self,
        region: RegionId,
        count: &impl Fn(u32) -> i64,
    ) -> impl Iterator<Item = (GuestAddress, &Block, Flow)> {
        let placed = &self.regions[region.0 as usize];
        let blocks = (placed.first_counter.0..).zip(self.share(&self.blocks, region, |placed| placed.first_block));
        let flows = blocks.scan(0, move |runs, (counter, block)| {
            *runs = count(counter) + if block.depth > 0 { *runs } else { 0 };
            let side_exits = if block.leads_on { -count(counter + 1) } else { 0 };
            Some((placed.guest + block.source.start.into(), block, Flow { runs: *runs, side_exits }))
        });
        flows.filter(|(.., flow)| flow.runs >= WARM / RARE / 2)
    }

    /// `count` reads one thread's counter, and `ending` looks at the guest's code.
    pub fn learn(&mut self, count: impl Fn(u32) -> i64, ending: impl Fn(GuestAddress, u16) -> Option<Ending>) {
        let all = (0..self.regions.len() as u32).map(RegionId);
        let needs_mending = |(_, block, flow): (_, &Block, Flow)| match block.could_chain {
            true => flow.runs >= HOT,
            false => flow.side_exits >= HOT && flow.leaks(),
        };
        let live = all.clone().filter(|&region| self.is_live(region));
        let doomed: Vec<_> = live.filter(|&region| self.flows(region, &count).any(needs_mending)).collect();
        self.biases.reports = 0;
        if doomed.is_empty() {
            self.biases.patience = (2 * self.biases.patience + 1).min(LONGEST_PATIENCE);
            return;
        }

        // By address: how often blocks that start there ran, and those that end there.
        let mut sums = AddressMap::<(i64, Flow)>::default();
        for (start, block, flow) in all.flat_map(|region| self.flows(region, &count)) {
            sums.entry(start).or_default().0 += flow.runs;
            let (_, sum) = sums.entry(start + block.source.len.into()).or_default();
            (sum.runs, sum.side_exits) = (sum.runs + flow.runs, sum.side_exits + flow.side_exits);
        }
        let judge = |(start, block, _): (GuestAddress, &Block, _)| {
            let end = start + block.source.len.into();
            let (at_next, flow) = sums[&end];
            let bias = match (flow.runs >= WARM).then(|| ending(start, block.source.len))? {
                Some(Ending::Conditional(target)) if !flow.leaks() => {
                    weigh(flow.runs, at_next, sums.get(&target).map_or(0, |&(at_target, _)| at_target))
                }
                Some(Ending::Jump) => Bias::Jumps,
                _ => Bias::Mixed,
            };
            Some((end, bias))
        };
        let learnt: Vec<_> = doomed.iter().flat_map(|&region| self.flows(region, &count)).filter_map(judge).collect();
        self.biases.known.extend(learnt);
        self.biases.patience /= 2;
        doomed.into_iter().for_each(|region| self.retire(region));
    }
}

/// Other branches may lead to either successor too, so those counts are upper bounds.
fn weigh(runs: i64, at_next: i64, at_target: i64) -> Bias {
    if at_next * RARE <= runs {
        Bias::Jumps
    } else if at_target * RARE <= runs || (0..=runs).contains(&((runs - at_next) * RARE)) {
        Bias::Falls
    } else {
        Bias::Mixed
    }
}
