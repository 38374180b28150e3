//! Which models run, and their sizes.

use super::predictor::Tables;
use super::{Cost, Geometry};
use abacist_protocol::store::Watches;
use std::collections::BTreeMap;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Models")]
pub struct ModelOptions {
    /// Model the first-level and last-level caches, and count their misses
    #[arg(long)]
    pub cache: bool,

    /// Model a branch predictor, and count its mispredictions
    #[arg(long)]
    pub branches: bool,

    /// The first-level cache of instructions
    #[arg(long, value_name = "BYTES,WAYS,LINE", requires = "cache", default_value_t = Geometry::FIRST_LEVEL)]
    pub i1: Geometry,

    /// The first-level cache of data
    #[arg(long, value_name = "BYTES,WAYS,LINE", requires = "cache", default_value_t = Geometry::FIRST_LEVEL)]
    pub d1: Geometry,

    /// The last-level cache, of both
    #[arg(long, value_name = "BYTES,WAYS,LINE", requires = "cache", default_value_t = Geometry::LAST_LEVEL)]
    pub ll: Geometry,

    /// The predictor's counters, bits of history, and indirect targets
    #[arg(long, value_name = "COUNTERS,HISTORY,TARGETS", requires = "branches", default_value_t = Tables::DEFAULT)]
    pub predictor: Tables,

    /// Count all data accesses and conditional branches too, as Valgrind does
    #[arg(long, hide = true)]
    pub counts_hits: bool,

    /// Take reading and writing one place for a write, as Callgrind does, and not for a read
    #[arg(long, hide = true)]
    pub changes_are_writes: bool,

    /// Send every access to the model
    #[arg(long, hide = true)]
    pub unfiltered: bool,
}

impl Default for ModelOptions {
    fn default() -> Self {
        Self {
            cache: false,
            branches: false,
            i1: Geometry::FIRST_LEVEL,
            d1: Geometry::FIRST_LEVEL,
            ll: Geometry::LAST_LEVEL,
            predictor: Tables::DEFAULT,
            counts_hits: false,
            changes_are_writes: false,
            unfiltered: false,
        }
    }
}

impl ModelOptions {
    pub fn watches(&self) -> Watches {
        let is_unfiltered = self.unfiltered || !self.i1.suits_filter() || !self.d1.suits_filter();
        let wanted = [
            (self.cache, Watches::CACHES),
            (self.cache && is_unfiltered, Watches::UNFILTERED),
            (self.changes_are_writes, Watches::CHANGES_ARE_WRITES),
            (self.branches, Watches::BRANCHES),
        ];
        wanted
            .into_iter()
            .filter(|&(is_wanted, _)| is_wanted)
            .map(|(_, watch)| watch)
            .fold(Watches::NONE, Watches::with)
    }

    /// For a run that has a call tree too.
    pub fn watches_in_trees(&self) -> Watches {
        self.watches().with(if self.cache && self.counts_hits { Watches::ACCESS_TOTALS } else { Watches::NONE })
    }

    /// What the run measures, in the order of its metrics.
    pub fn costs(&self) -> Vec<Cost> {
        use Cost::*;
        let groups: [(bool, &[Cost]); 4] = [
            (self.cache && self.counts_hits, &[DataReads, DataWrites]),
            (self.cache, &[I1Misses, D1ReadMisses, D1WriteMisses, LlInstructionMisses, LlReadMisses, LlWriteMisses]),
            (self.branches && self.counts_hits, &[ConditionalBranches]),
            (self.branches, &[ConditionalMispredictions, IndirectBranches, IndirectMispredictions]),
        ];
        groups.into_iter().filter(|&(is_wanted, _)| is_wanted).flat_map(|(_, costs)| costs).copied().collect()
    }

    /// Runs are comparable only if their models are alike.
    pub fn describe(&self, conditions: &mut BTreeMap<String, String>) {
        if self.cache {
            let caches = [("i1", self.i1), ("d1", self.d1), ("ll", self.ll)];
            conditions.extend(caches.map(|(name, geometry)| (format!("{name}_cache"), geometry.to_string())));
        }
        conditions.extend(self.branches.then(|| ("predictor".into(), self.predictor.to_string())));
    }
}
