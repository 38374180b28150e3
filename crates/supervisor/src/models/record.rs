//! Enters the models' costs into a recording.

use super::{Cost, Costs, Models};
use crate::arch::{Decoder, PlainAccesses};
use crate::attribute::Attribution;
use crate::collect::{Block, Blocks, Counts, Run};
use crate::error::{Error, Result};
use crate::record::Recorder;
use abacist_recording::{Kind, Metric};
use abacist_report::MODEL_METRICS;
use foldhash::HashMap;

impl Models<'_> {
    /// They follow `instructions` in a recording.
    pub fn metrics(&self) -> Vec<Metric> {
        self.measured.iter().map(|&cost| Metric::new(MODEL_METRICS[cost as usize].0, Kind::Modelled)).collect()
    }

    /// In the order of the metrics.
    pub fn figures(&self, costs: &Costs) -> impl Iterator<Item = u64> {
        self.measured.iter().map(|&cost| costs[cost as usize])
    }

    /// A row of a recording, with no instructions.
    fn row(&self, costs: &Costs) -> Vec<u64> {
        [0].into_iter().chain(self.figures(costs)).collect()
    }

    pub fn total(&self, thread: u64) -> Option<&Costs> {
        self.totals.get(&thread)
    }

    /// Must come before anything is recorded.
    pub fn conclude(&mut self, run: &mut Run, blocks: &Blocks) {
        self.options.describe(&mut run.conditions);
        self.count_plain_accesses(run, blocks);
    }

    /// Most accesses write no event, so their number comes from the counts of blocks. Threads must be kept apart.
    fn count_plain_accesses(&mut self, run: &Run, blocks: &Blocks) {
        let mut accesses = PlainAccesses::new(self.options.watches());
        for thread in run.threads.iter().filter(|_| self.options.cache && self.options.counts_hits) {
            for (block, Counts { executions, .. }) in blocks.of_thread(thread.id) {
                for (index, counts) in
                    accesses.of(blocks.code(block)).enumerate().filter(|&(_, counts)| counts != [0; 2])
                {
                    let mut costs = Costs::default();
                    [costs[Cost::DataReads as usize], costs[Cost::DataWrites as usize]] =
                        counts.map(|count| (i64::from(count) * executions) as u64);
                    self.charge(thread.id, Some((blocks.index_of(block), index as u8)), &costs);
                }
            }
        }
    }

    /// Charges each instruction, and each thread with what its tree does not hold.
    pub fn record(
        &self,
        recorder: &mut Recorder,
        run: &Run,
        blocks: &Blocks,
        attribution: &mut Attribution,
    ) -> Result<()> {
        let threads: HashMap<_, _> = run.threads.iter().map(|thread| thread.id).zip(recorder.threads(run)).collect();
        for (thread, costs) in self.totals.iter().filter_map(|(id, costs)| Some((*threads.get(id)?, costs))) {
            recorder.builder.charge_thread(thread, &self.row(costs));
        }

        let mut decoder = Decoder::default();
        let mut rows = Vec::with_capacity(self.places.len());
        for (&(thread, place), costs) in &self.places {
            let locate = |(block, index): (u32, u8)| {
                let block: &Block = &blocks.all()[block as usize];
                let found = decoder.instructions(blocks.code(block)).nth(index.into());
                let (span, _) = found.ok_or(Error::Damaged("an event names no instruction"))?;
                Ok::<_, Error>((block.module, block.offset + span.start as u64, &blocks.code(block)[span]))
            };
            rows.push(((thread, place.map(locate).transpose()?), costs));
        }
        // Blocks overlap, and some correct others.
        rows.sort_unstable_by_key(|&(key, _)| key);
        for same in rows.chunk_by(|a, b| a.0 == b.0) {
            let ((thread, instruction), mut sum) = (same[0].0, Costs::default());
            same.iter().for_each(|(_, costs)| super::add(&mut sum, costs));
            let site = match instruction {
                Some((module, offset, code)) => {
                    recorder.site(module, attribution.symbols(blocks, module), offset, code)
                }
                None => recorder.unkept_site(),
            };
            recorder.builder.charge_site(thread.and_then(|id| threads.get(&id).copied()), site, &self.row(&sum));
        }
        Ok(())
    }
}
