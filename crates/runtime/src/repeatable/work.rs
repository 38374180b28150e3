//! Time for the instructions that a thread runs, without which a loop that doubles its work until it takes a second
//! would never end.
//!
//! Adding up a thread's counters is slow, so the clock jumps only at each whole [`QUANTUM`], and they are added up only
//! if enough real time has passed for the next to be due.

use super::clock::MILLISECOND;
use crate::os;
use crate::space::Space;
use crate::thread::Thread;
use abacist_protocol::store::CounterId;
use abacist_x86::region::Block;
use alloc::vec::Vec;
use core::cell::Cell;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

const QUANTUM: u64 = 1_000_000_000;
const TIME_PER_QUANTUM: u64 = 250 * MILLISECOND;
/// More than any processor runs in one step of its time stamp counter.
const MOST_INSTRUCTIONS_PER_CYCLE: u64 = 16;

/// How many instructions each counter stands for.
#[derive(Default)]
pub struct Weights(Vec<u8>);

impl Weights {
    /// After a flush `first` starts again, and the old weights go.
    pub fn add(&mut self, first: CounterId, blocks: &[Block]) {
        self.0.resize(first.0 as usize, 0);
        self.0.extend(blocks.iter().map(|block| block.instructions));
    }
}

#[derive(Default)]
pub struct Work(Cell<Tally>);

#[derive(Clone, Copy, Default)]
struct Tally {
    /// The instructions that have not yet become time.
    owed: u64,
    /// The sum of the counters, the generation of the cache and the real time stamp, as they last were.
    sum: u64,
    generation: u64,
    stamp: u64,
}

fn weigh(counts: impl Iterator<Item = u64>, space: &Space) -> u64 {
    let weighed =
        space.repeatable.weights.0.iter().zip(counts).map(|(&weight, count)| count.wrapping_mul(weight.into()));
    weighed.fold(0, u64::wrapping_add)
}

/// What the thread ran out of scope. Nothing else reads or resets those counters.
fn take_idle_instructions(thread: &Thread, space: &Space) -> u64 {
    let take = |counter: &AtomicU64| if counter.load(Relaxed) == 0 { 0 } else { counter.swap(0, Relaxed) };
    weigh(thread.block.idle_counters().iter().map(take), space)
}

impl Work {
    pub(super) fn start_afresh(&self, thread: &Thread, space: &Space) {
        take_idle_instructions(thread, space);
        self.0.take();
    }

    /// Also before a flush, which takes the counters away.
    pub fn add_up(&self, thread: &Thread, space: &Space) {
        if space.current_slab(thread).is_some() {
            let (last, generation) = (self.0.get(), space.generation());
            let sum = weigh(thread.block.counters.words().iter().map(|counter| counter.load(Relaxed)), space);
            let new = sum.saturating_sub(if last.generation == generation { last.sum } else { 0 });
            let new = new.saturating_add(take_idle_instructions(thread, space));
            self.0.set(Tally { owed: last.owed.saturating_add(new), sum, generation, stamp: os::time_stamp() });
        }
    }

    pub(super) fn take_time(&self, thread: &Thread, space: &Space) -> u64 {
        let most_since = os::time_stamp().wrapping_sub(self.0.get().stamp).saturating_mul(MOST_INSTRUCTIONS_PER_CYCLE);
        if self.0.get().owed.saturating_add(most_since) >= QUANTUM {
            self.add_up(thread, space);
        }
        let tally = self.0.get();
        self.0.set(Tally { owed: tally.owed % QUANTUM, ..tally });
        tally.owed / QUANTUM * TIME_PER_QUANTUM
    }
}
