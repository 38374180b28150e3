//! Sandy Bridge's penalties by process and by block, for a front end whose format wants them so.

use super::{Penalty, Tally};
use crate::arch::Decoder;
use crate::attribute::Attribution;
use crate::collect::{Blocks, Run};
use crate::places::Place;
use abacist_protocol::GuestAddress;
use abacist_symbols::JIT;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct ProcessPenalties {
    pub instructions: u64,
    /// By address.
    pub blocks: Vec<PayingBlock>,
}

pub struct PayingBlock {
    pub payer: Landmark,
    /// The block that most often left the state for which this one paid.
    pub cause: Option<Landmark>,
    pub avx_to_sse: u64,
    pub sse_to_avx: u64,
    pub instructions: u64,
    pub executions: u64,
}

pub struct Landmark {
    pub block_address: GuestAddress,
    pub function: String,
}

/// By process id. The run must have kept its threads apart.
pub fn by_process(
    tally: &Tally,
    run: &Run,
    blocks: &Blocks,
    attribution: &mut Attribution,
) -> BTreeMap<u64, ProcessPenalties> {
    let mut processes = BTreeMap::<u64, ProcessPenalties>::new();
    for process in &run.processes {
        processes.entry(process.pid).or_default().instructions += process.instructions;
    }
    let mut collisions: Vec<_> = tally.collisions().filter(|(one, _)| one.penalty != Penalty::SseWhileDirty).collect();
    collisions.sort_by_key(|(one, times)| (one.pid, one.payer.block_address, *times, one.payer.address));
    let mut landmark = |place: Place| {
        let function = place.origin.map_or(JIT.into(), |(_, module, offset)| {
            let symbols = attribution.symbols(blocks, module);
            symbols.name(symbols.locate(offset).0).to_string()
        });
        Landmark { block_address: place.block_address, function }
    };
    let mut decoder = Decoder::default();
    for same in collisions.chunk_by(|(a, _), (b, _)| (a.pid, a.payer.block_address) == (b.pid, b.payer.block_address)) {
        let (most, _) = same[same.len() - 1];
        let sum = |penalty| same.iter().filter(|(one, _)| one.penalty == penalty).map(|(_, times)| times).sum();
        let block = most.payer.origin.map(|(index, ..)| &blocks.all()[index as usize]);
        let threads = run.threads.iter().filter(|thread| run.processes[thread.process].pid == most.pid);
        let counts = threads.flat_map(|thread| blocks.of_thread(thread.id));
        let own = counts.filter(|(other, _)| block.is_some_and(|block| std::ptr::eq(block, *other)));
        let cost = block.and_then(|block| decoder.cost(blocks.code(block)));
        processes.entry(most.pid).or_default().blocks.push(PayingBlock {
            payer: landmark(most.payer),
            cause: most.saver.or(most.dirtier).map(&mut landmark),
            avx_to_sse: sum(Penalty::AvxToSse),
            sse_to_avx: sum(Penalty::SseToAvx),
            instructions: cost.map_or(0, |cost| cost.instructions.into()),
            executions: own.map(|(_, counts)| counts.executions).sum::<i64>().max(0) as u64,
        });
    }
    processes
}
