//! Takes translations out of use while other threads may be running them.
//!
//! Nothing leads to a retired region any more, and each of its blocks starts with an instruction that faults, so a
//! thread inside it finishes one block at most.

use super::{Cache, RegionId};
use crate::os::page_down;
use abacist_protocol::GuestAddress;
use abacist_x86::MAX_SOURCE;
use abacist_x86::region::Indirect;
use alloc::{vec, vec::Vec};
use core::ops::Range;

const HLT: u8 = 0xf4;

impl Cache {
    pub fn retire(&mut self, region: RegionId) {
        let mut doomed = vec![region];
        while let Some(region) = doomed.pop() {
            let placed = &mut self.regions[region.0 as usize];
            if !core::mem::take(&mut placed.live) {
                continue;
            }
            self.links.unlink_all(&mut self.memory, &self.host, placed.incoming.take());
            self.pads.remove_all(placed.pads);
            // Each of them would run into a fault here every time.
            let next = |&index: &u32| self.dependencies[index as usize].1;
            doomed.extend(
                core::iter::successors(placed.dependants, next).map(|index| self.dependencies[index as usize].0),
            );

            let code = self.base + placed.code.into();
            for block in
                self.share(&self.blocks, region, |placed| placed.first_block).iter().filter(|block| block.depth == 0)
            {
                self.memory.write(code + block.code.into(), &[HLT]);
            }
        }
    }

    /// Retires all that was translated from a range.
    pub fn invalidate(&mut self, range: &Range<GuestAddress>) {
        let earliest = GuestAddress(page_down(range.start.0.saturating_sub(MAX_SOURCE as u64)));
        let lists: Vec<_> = self.pages.extract_if(earliest..range.end.max(earliest), |_, _| true).collect();
        for (page, first) in lists {
            let mut next = Some(first);
            while let Some(region) = next {
                let placed = &mut self.regions[region.0 as usize];
                next = placed.neighbour;
                if placed.guest < range.end && range.start < placed.guest + placed.source_len.into() {
                    self.retire(region);
                } else if placed.live {
                    placed.neighbour = self.pages.insert(page, region);
                }
            }
        }
    }

    pub fn make_return_bare(&mut self, address: GuestAddress) {
        if self.bare_returns.insert(address) {
            self.invalidate(&(address..address + 1));
        }
    }

    /// For a thread that ran into a retired block: a lookup that raced with its retirement may have left it in a table.
    pub fn forget_lookups(&self, address: GuestAddress) {
        Indirect::ALL.into_iter().for_each(|kind| self.pads.reset_entry(kind, address));
    }

    pub fn retire_all(&mut self) {
        (0..self.regions.len() as u32).for_each(|index| self.retire(RegionId(index)));
    }

    /// All regions must be retired, and no thread may be in the cache.
    pub fn clear(&mut self) {
        (self.used, self.literals.end, self.final_jump) = (0, self.literals.start, None);
        self.regions.clear();
        self.blocks.clear();
        self.points.clear();
        self.sources.clear();
        self.entries.clear();
        self.links.clear();
        self.pads.clear();
        self.pages.clear();
        self.dependencies.clear();
    }
}
