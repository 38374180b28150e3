//! The map from translated code back to the guest's state.
//!
//! Every instruction that can fault has a [`Point`], and so has the start of every block. Code without one is
//! short, cannot fault and leads to one, so a thread that a signal stops there is stepped forward.

use crate::slots::{Gpr, GprSet};
use abacist_protocol::record::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The guest's instruction has not begun.
    Before,
    /// Likewise, with the guest's GS base added to this register.
    Rebased(Gpr),
    /// Likewise, but it has been rehearsed and the flags are lost. It faults here only if another thread has just
    /// taken its memory away.
    Rehearsed,
    /// Likewise, but it must not be left half done, unless it faults.
    Unbroken,
    /// Likewise, while a checked block compares its source. A fault here is not the guest's.
    Checking,
    /// All that is left of a branch is to write the dead word below its return slot. A fault here is not the
    /// guest's either: the engine finishes the branch by hand.
    DirectCall,
    IndirectCall,
    Return,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    pub code: u16,
    /// How many bytes of code the point covers, if more than one. At [`Stage::Before`] they mirror the source.
    pub run: u16,
    pub source: u16,
    /// The registers whose guest values are in their spill slots.
    pub spilled: GprSet,
    pub block: u8,
    /// Whether the block's counter has been incremented.
    pub counted: bool,
    pub stage: Stage,
}

impl Point {
    /// The point at exactly this offset in a region's code.
    pub fn find(points: &[Self], code: u16) -> Option<Self> {
        let point = *points[..points.partition_point(|point| point.code <= code)].last()?;
        let distance = code - point.code;
        let source = point.source + if point.stage == Stage::Before { distance } else { 0 };
        (distance < point.run.max(1)).then_some(Self { code, run: 0, source, ..point })
    }

    /// What to add to the counts when a thread leaves `block` here: a part of it, and how often.
    pub fn correction(&self, block: Span) -> Option<(Span, i64)> {
        let done = self.source - block.start;
        let (part, times) = match self.counted {
            true => (Span { start: done, len: block.len - done }, -1),
            false => (Span { start: 0, len: done }, 1),
        };
        (part.len > 0).then_some((part, times))
    }
}
