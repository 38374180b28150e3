//! One thread's caches and predictor.

use super::cache::Cache;
use super::predictor::Predictor;
use super::{Cost, ModelOptions};
use crate::error::Result;
use crate::streams::{Accesses, Intricate, address_in};
use abacist_protocol::memory::{Note, Site, UNFILTERED_FETCH_BYTES, What};
use abacist_protocol::store::Watches;

pub struct Processor {
    instructions: Cache,
    data: Cache,
    last_level: Cache,
    predictor: Predictor,
    watches: Watches,
    counts_hits: bool,
    /// The latest fetch to miss each level. An instruction that spans lines misses once at most.
    missed_fetches: [(Site, u64); 2],
    fetch_bytes: u64,
}

impl Processor {
    pub fn new(options: &ModelOptions) -> Self {
        let watches = options.watches();
        Self {
            instructions: Cache::new(options.i1),
            data: Cache::new(options.d1),
            last_level: Cache::new(options.ll),
            predictor: Predictor::new(options.predictor),
            watches,
            counts_hits: options.counts_hits,
            missed_fetches: [(Site::NONE, 0); 2],
            fetch_bytes: if watches.has(Watches::UNFILTERED) { UNFILTERED_FETCH_BYTES } else { options.i1.line },
        }
    }

    #[inline(always)]
    pub fn take(
        &mut self,
        note: Note,
        intricate: &mut Intricate,
        charge: &mut impl FnMut(Site, Cost, u64),
    ) -> Result<()> {
        let (site, value) = (note.site(), note.value());
        if let Some((bytes, is_write)) = note.what().as_access() {
            self.access(site, address_in(value), bytes, is_write, charge);
            return Ok(());
        }
        match note.what() {
            What::FETCH => self.fetch(site, address_in(value), charge),
            What::EMPTIED => {
                [&mut self.instructions, &mut self.data, &mut self.last_level].into_iter().for_each(Cache::empty)
            }
            What::BRANCH => {
                if self.counts_hits {
                    charge(site, Cost::ConditionalBranches, 1);
                }
                if self.predictor.mispredicts_direction(value >> 8, value & 1 != 0) {
                    charge(site, Cost::ConditionalMispredictions, 1);
                }
            }
            What::TARGET => {
                charge(site, Cost::IndirectBranches, 1);
                if self.predictor.mispredicts_target(value >> 48, value << 16) {
                    charge(site, Cost::IndirectMispredictions, 1);
                }
            }
            _ => intricate.take(note)?.into_iter().for_each(|accesses| self.sweep(&accesses, charge)),
        }
        Ok(())
    }

    #[inline(always)]
    fn access(
        &mut self,
        site: Site,
        address: u64,
        bytes: u64,
        is_write: bool,
        charge: &mut impl FnMut(Site, Cost, u64),
    ) {
        if self.data.misses(address, bytes) {
            charge(site, if is_write { Cost::D1WriteMisses } else { Cost::D1ReadMisses }, 1);
            if self.last_level.misses(address, bytes) {
                charge(site, if is_write { Cost::LlWriteMisses } else { Cost::LlReadMisses }, 1);
            }
        }
    }

    #[inline(always)]
    fn fetch(&mut self, site: Site, address: u64, charge: &mut impl FnMut(Site, Cost, u64)) {
        let caches = [(&mut self.instructions, Cost::I1Misses), (&mut self.last_level, Cost::LlInstructionMisses)];
        for ((cache, cost), latest) in caches.into_iter().zip(&mut self.missed_fetches) {
            if !cache.misses(address, 1) {
                return;
            }
            if std::mem::replace(latest, (site, address)) != (site, address.wrapping_sub(self.fetch_bytes)) {
                charge(site, cost, 1);
            }
        }
    }

    #[inline(never)]
    fn sweep(&mut self, accesses: &Accesses, charge: &mut impl FnMut(Site, Cost, u64)) {
        let &Accesses { site, pieces, rounds, step } = accesses;
        let mut round = 0;
        while round < rounds {
            let mut idle_rounds = u64::MAX;
            for piece in pieces {
                let address = address_in(piece.address.wrapping_add_signed(round as i64 * step));
                self.access(
                    site,
                    address,
                    piece.bytes,
                    self.watches.counts_as_write(piece.reads, piece.writes),
                    charge,
                );
                idle_rounds = idle_rounds.min(self.data.idle_steps(address, step));
            }
            round = round.saturating_add(idle_rounds).saturating_add(1);
        }
        for piece in pieces.iter().filter(|_| self.counts_hits) {
            let is_write = self.watches.counts_as_write(piece.reads, piece.writes);
            charge(site, if is_write { Cost::DataWrites } else { Cost::DataReads }, rounds);
        }
    }
}
