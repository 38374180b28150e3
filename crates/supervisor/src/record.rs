//! Turns what was collected into a recording.

use crate::arch::{Cost, Decoder};
use crate::attribute::Attribution;
use crate::collect::{Block, Blocks, MOST_JIT_BLOCKS, ModuleId, Process, Run, Sum, Totals};
use crate::error::{Error, Result};
use crate::report::{self, Report};
use abacist_launch::grouped;
use abacist_protocol::FileOffset;
use abacist_recording::{
    self as recording, Builder, Code, ContextId, Function, FunctionId, Kind, Metric, Object, ProcessId, Recording,
    Schema, Site, ThreadId,
};
use abacist_symbols::{Cataloguer, FunctionIndex, JIT, ObjectKey, SourceText, Symbols};
use foldhash::HashMap;
use std::ffi::OsStr;
use std::rc::Rc;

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

/// A recording in the making.
pub struct Recorder {
    pub builder: Builder,
    cataloguer: Cataloguer,
    objects: HashMap<ModuleId, ObjectKey>,
    processes: HashMap<u64, ProcessId>,
    threads: HashMap<u64, ThreadId>,
    /// `None` for a recording without trees.
    trees: Option<HashMap<ThreadId, TreeSum>>,
}

/// What a thread's tree has been charged, and the context that the thread ended in. That one's cost is settled last,
/// from the counters: a thread that is killed, or still runs, has counted a little more than its trace says.
#[derive(Default)]
struct TreeSum {
    instructions: u64,
    last: Option<ContextId>,
}

impl Recorder {
    fn new(schema: impl FnOnce(Vec<Metric>) -> Schema) -> Self {
        let schema = schema(Totals::NAMES.map(|name| Metric::new(name, Kind::Exact)).into());
        let (cataloguer, objects, processes, threads) = Default::default();
        let trees = (schema.tree_metrics > 0).then(HashMap::default);
        Self {
            builder: Builder::new(schema, recording::Run::default()),
            cataloguer,
            objects,
            processes,
            threads,
            trees,
        }
    }

    pub fn flat() -> Self {
        Self::new(Schema::flat)
    }

    /// The trees hold instructions alone.
    pub fn with_trees(context_limit: usize) -> Self {
        let mut recorder = Self::new(|metrics| Schema { tree_metrics: 1, ..Schema::with_calls(metrics) });
        recorder.builder.set_context_limit(context_limit);
        recorder
    }

    fn process(&mut self, process: &Process) -> ProcessId {
        *self
            .processes
            .entry(process.id)
            .or_insert_with(|| self.builder.process(process.pid, words(process.arguments())))
    }

    pub fn thread(&mut self, process: &Process, id: u64, tid: u64) -> ThreadId {
        let process = self.process(process);
        *self.threads.entry(id).or_insert_with(|| self.builder.thread(process, tid))
    }

    fn object(&mut self, module: ModuleId, symbols: &Rc<Symbols>) -> ObjectKey {
        *self
            .objects
            .entry(module)
            .or_insert_with(|| self.cataloguer.object(&mut self.builder.catalog, Rc::clone(symbols)))
    }

    pub fn function(&mut self, module: ModuleId, symbols: &Rc<Symbols>, offset: FileOffset) -> FunctionId {
        let object = self.object(module, symbols);
        self.cataloguer.function(&mut self.builder.catalog, object, offset)
    }

    /// A function that a perf map lists, or the one for all other generated code.
    pub fn generated_function(&mut self, listed: Option<(&Symbols, FunctionIndex)>) -> FunctionId {
        let object = self.builder.catalog.object(Object { path: JIT.into(), ..Object::default() });
        self.builder.catalog.function(listed.map_or(Function::new(JIT, object), |(map, index)| Function {
            address: Some(map.start(index)),
            ..Function::new(map.name(Some(index)).to_string(), object)
        }))
    }

    pub fn charge_context(&mut self, thread: ThreadId, context: ContextId, calls: u64, own: u64, is_last: bool) {
        let sum = self.trees.get_or_insert_default().entry(thread).or_default();
        let own = if is_last { 0 } else { own };
        sum.instructions = sum.instructions.saturating_add(own);
        sum.last = is_last.then_some(context).or(sum.last);
        self.builder.charge_context(thread, context, calls, &[own]);
    }

    fn settle_tree(&mut self, thread: ThreadId, instructions: u64) -> Result<()> {
        let Some(trees) = &mut self.trees else { return Ok(()) };
        let sum = trees.remove(&thread).unwrap_or_default();
        let rest = instructions.checked_sub(sum.instructions).ok_or(Error::Damaged("a trace exceeds its counters"))?;
        if rest > 0 {
            let context = sum.last.unwrap_or_else(|| {
                let label = self.builder.catalog.label("[after the program ended]");
                self.builder.context(thread, None, label, None)
            });
            self.builder.charge_context(thread, context, 0, &[rest]);
        }
        Ok(())
    }

    /// Adds the cost of each thread and each instruction.
    pub fn finish(
        mut self,
        description: recording::Run,
        run: &Run,
        blocks: &Blocks,
        attribution: &mut Attribution,
        text: SourceText,
    ) -> Result<Recording> {
        run.processes.iter().for_each(|process| _ = self.process(process));
        for thread in &run.threads {
            let id = self.thread(&run.processes[thread.process], thread.id, thread.tid);
            self.builder.charge_thread(id, &thread.totals.figures());
            self.settle_tree(id, thread.totals.instructions)?;
        }
        self.builder.run = recording::Run { processes: std::mem::take(&mut self.builder.run.processes), ..description };
        charge_instructions(&mut self, blocks, attribution)?;
        charge_unkept_jit(&mut self, blocks.unkept_jit().totals()?);
        let Self { mut builder, cataloguer, .. } = self;
        for note in cataloguer.finish(&mut builder.catalog, text) {
            if !builder.run.notes.contains(&note) {
                builder.run.notes.push(note);
            }
        }
        builder.finish().map_err(|inconsistency| Error::Damaged(inconsistency.0))
    }
}

fn words(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<String> {
    arguments.into_iter().map(|argument| argument.as_ref().to_string_lossy().into()).collect()
}

fn charge_instructions(recorder: &mut Recorder, blocks: &Blocks, attribution: &mut Attribution) -> Result<()> {
    let mut executed: Vec<&Block> = blocks.all().iter().filter(|block| block.executions != 0).collect();
    executed.sort_unstable_by_key(|block| (block.module, block.offset));
    let mut decoder = Decoder::default();
    for of_module in executed.chunk_by(|a, b| a.module == b.module) {
        let object = recorder.object(of_module[0].module, attribution.symbols(blocks, of_module[0].module));
        let Recorder { builder, cataloguer, .. } = recorder;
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

fn charge_unkept_jit(recorder: &mut Recorder, totals: Totals) {
    if totals.instructions == 0 {
        return;
    }
    let (function, builder) = (recorder.generated_function(None), &mut recorder.builder);
    let site = builder.catalog.site(Site { function, address: 0, code: Code::default(), position: None });
    builder.charge_site(None, site, &totals.figures());
    let kept = grouped(MOST_JIT_BLOCKS);
    builder.run.notes.push(format!("Generated code beyond the first {kept} blocks is counted as one, at address 0."));
}
