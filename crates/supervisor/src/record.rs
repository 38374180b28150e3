//! Turns what was collected into a recording.

use crate::arch::{Cost, Decoder};
use crate::attribute::Attribution;
use crate::collect::{Block, Blocks, MOST_JIT_BLOCKS, Run, Sum, Totals};
use crate::error::{Error, Result};
use crate::report::{self, Report};
use abacist_launch::grouped;
use abacist_protocol::FileOffset;
use abacist_recording::{self as recording, Builder, Code, Function, Kind, Metric, Object, Recording, Schema, Site};
use abacist_symbols::{Cataloguer, JIT, SourceText};
use std::ffi::OsStr;

/// All that a recording says of a run, but its costs.
pub fn describe(tool: &str, report: &Report) -> recording::Run {
    let unfollowed = report::unfollowed(&report.run).into_iter();
    let unfollowed = unfollowed.map(|program| format!("Not counted, because it ran natively: {program}"));
    recording::Run {
        exit_status: Some(report.ending.exit_status()),
        notes: unfollowed.chain(report::notes(report)).collect(),
        ..recording::Run::new(tool, words(report.command))
    }
}

/// A recording with the cost of each thread and each instruction, and no tree.
pub fn counts(
    description: recording::Run,
    run: &Run,
    blocks: &Blocks,
    attribution: &mut Attribution,
    text: SourceText,
) -> Result<Recording> {
    let metrics = Totals::NAMES.map(|name| Metric::new(name, Kind::Exact));
    let mut builder = Builder::new(Schema::flat(metrics.into()), description);
    let processes: Vec<_> =
        run.processes.iter().map(|process| builder.process(process.pid, words(process.arguments()))).collect();
    for thread in &run.threads {
        let id = builder.thread(processes[thread.process], thread.tid);
        builder.charge_thread(id, &thread.totals.figures());
    }
    let mut cataloguer = Cataloguer::default();
    charge_instructions(&mut builder, &mut cataloguer, blocks, attribution)?;
    charge_unkept_jit(&mut builder, blocks.unkept_jit().totals()?);
    for note in cataloguer.finish(&mut builder.catalog, text) {
        if !builder.run.notes.contains(&note) {
            builder.run.notes.push(note);
        }
    }
    builder.finish().map_err(|inconsistency| Error::Damaged(inconsistency.0))
}

fn words(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<String> {
    arguments.into_iter().map(|argument| argument.as_ref().to_string_lossy().into()).collect()
}

fn charge_instructions(
    builder: &mut Builder,
    cataloguer: &mut Cataloguer,
    blocks: &Blocks,
    attribution: &mut Attribution,
) -> Result<()> {
    let mut executed: Vec<&Block> = blocks.all().iter().filter(|block| block.executions != 0).collect();
    executed.sort_unstable_by_key(|block| (block.module, block.offset));
    let mut decoder = Decoder::default();
    for of_module in executed.chunk_by(|a, b| a.module == b.module) {
        let symbols = attribution.symbols(blocks, of_module[0].module).clone();
        let object = cataloguer.object(&mut builder.catalog, symbols);
        // Blocks overlap, and some correct others, so an instruction's count is known once no more can reach it.
        let mut pending: Vec<(FileOffset, &[u8], Cost, i64)> = Vec::new();
        let mut end = FileOffset(0);
        for (index, block) in of_module.iter().enumerate() {
            let code = blocks.code(block);
            pending.extend(
                decoder
                    .instructions(code)
                    .map(|(span, cost)| (block.offset + span.start as u64, &code[span], cost, block.executions)),
            );
            end = end.max(block.offset + code.len() as u64);
            if of_module.get(index + 1).is_some_and(|next| next.offset < end) {
                continue;
            }
            pending.sort_unstable_by_key(|&(offset, code, ..)| (offset, code));
            for same in pending.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
                let mut sum = Sum::default();
                same.iter().for_each(|&(_, _, cost, executions)| sum.add(cost, executions));
                if sum.instructions() != 0 {
                    let site = cataloguer.site(&mut builder.catalog, object, same[0].0, Code::new(same[0].1));
                    builder.charge_site(None, site, &sum.totals()?.figures());
                }
            }
            pending.clear();
        }
    }
    Ok(())
}

fn charge_unkept_jit(builder: &mut Builder, totals: Totals) {
    if totals.instructions == 0 {
        return;
    }
    let object = builder.catalog.object(Object { path: JIT.into(), ..Object::default() });
    let function = builder.catalog.function(Function::new(JIT, object));
    let site = builder.catalog.site(Site { function, address: 0, code: Code::default(), position: None });
    builder.charge_site(None, site, &totals.figures());
    let kept = grouped(MOST_JIT_BLOCKS);
    builder.run.notes.push(format!("Generated code beyond the first {kept} blocks is counted as one, at address 0."));
}
