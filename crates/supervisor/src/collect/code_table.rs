//! What the counters of one journal count.

use super::blocks::Counted;
use super::mappings::Mappings;
use super::shared_vec::SharedVec;
use crate::error::{Error, Result};
use abacist_protocol::GuestAddress;
use abacist_protocol::record::TallyKind;
use abacist_protocol::store::{CounterId, SLAB_COUNTERS};
use foldhash::HashMap;
use std::rc::Rc;

/// A clone shares the entries so far, as a forked child shares its parent's code.
#[derive(Clone, Default)]
pub struct CodeTable {
    /// From [`CounterId::FIRST`] on.
    entries: SharedVec<(Counted, GuestAddress)>,
    /// For each, whether its counter counts the next block too.
    leads_on: SharedVec<bool>,
    tallies: Rc<HashMap<CounterId, TallyKind>>,
    /// Of the whole address space, for a footprint.
    pub mappings: Rc<Mappings>,
}

impl CodeTable {
    /// How many counters of a slab have a meaning.
    pub fn slab_len(&self) -> usize {
        CounterId::FIRST.0 as usize + self.entries.len()
    }

    /// A counter's block, and where the guest has it. [`Blocks::describe`](super::Blocks::describe) tells more.
    pub fn get(&self, id: CounterId) -> Result<&(Counted, GuestAddress)> {
        let index = id.0.checked_sub(CounterId::FIRST.0);
        index.and_then(|index| self.entries.get(index as usize)).ok_or(Error::Damaged("a counter has no block"))
    }

    /// What a counter tallies of its instruction, if it is not a block's.
    pub(super) fn tally(&self, id: CounterId) -> Option<TallyKind> {
        self.tallies.get(&id).copied()
    }

    /// Says that of the counter that is defined next.
    pub(super) fn announce_tally(&mut self, kind: TallyKind) {
        let id = CounterId(self.slab_len() as u32);
        Rc::make_mut(&mut self.tallies).insert(id, kind);
    }

    /// A counter, and those of the blocks that it counts too.
    pub(super) fn chain(&self, first: CounterId) -> impl Iterator<Item = CounterId> {
        let leads_on = |id: &CounterId| self.leads_on.get((id.0 - CounterId::FIRST.0) as usize) == Some(&true);
        std::iter::successors(Some(first), move |id| leads_on(id).then_some(CounterId(id.0 + 1)))
    }

    pub(super) fn define(&mut self, counted: Counted, address: GuestAddress, leads_on: bool) -> Result<()> {
        if self.slab_len() == SLAB_COUNTERS as usize {
            return Err(Error::Damaged("there are more counters than a slab holds"));
        }
        self.entries.push((counted, address));
        self.leads_on.push(leads_on);
        Ok(())
    }
}
