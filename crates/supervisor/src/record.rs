//! Turns what was collected into a recording.

use crate::arch::{Cost, Decoder};
use crate::attribute::Attribution;
use crate::collect::{Block, Blocks, Counts, MOST_JIT_BLOCKS, ModuleId, Run, Sum, TALLY_NAMES, Totals};
use crate::error::{Error, Result};
use crate::models::Models;
use crate::report::{self, Report};
use abacist_launch::grouped;
use abacist_protocol::FileOffset;
use abacist_recording::{
    self as recording, Builder, Code, Function, FunctionId, Kind, Metric, Object, Recording, Schema, Site, SiteId,
    ThreadId,
};
use abacist_report::MODEL_METRICS;
use abacist_symbols::{Cataloguer, JIT, ObjectKey, SourceText, Symbols};
use foldhash::{HashMap, HashSet};
use std::ffi::OsStr;
use std::rc::Rc;

/// All that a recording says of a run, but its costs.
pub fn describe(tool: &str, report: &Report) -> recording::Run {
    let unfollowed = report::unfollowed(&report.run).into_iter();
    let unfollowed = unfollowed.map(|program| format!("Not counted, because it ran natively: {program}"));
    recording::Run {
        exit_status: Some(report.ending.exit_status()),
        conditions: report.run.conditions.clone(),
        notes: unfollowed.chain(report::notes(report)).collect(),
        ..recording::Run::new(tool, words(report.command))
    }
}

/// A recording in the making.
pub struct Recorder {
    pub builder: Builder,
    cataloguer: Cataloguer,
    objects: HashMap<ModuleId, ObjectKey>,
    /// In the order of the run's, once they have been entered.
    threads: Option<Vec<ThreadId>>,
    /// If not all instructions are to get their source lines: the test for those that are, and the ones that passed.
    lines: Option<(WantsLine, HashSet<SiteId>)>,
    /// How many metrics of models follow the first.
    modelled: usize,
}

type WantsLine = Box<dyn Fn(&[u8]) -> bool>;

impl Recorder {
    fn new(schema: impl FnOnce(Vec<Metric>) -> Schema) -> Self {
        let schema = schema(Totals::NAMES.map(|name| Metric::new(name, Kind::Exact)).into());
        let (cataloguer, objects) = Default::default();
        Self {
            builder: Builder::new(schema, recording::Run::default()),
            cataloguer,
            objects,
            threads: None,
            lines: None,
            modelled: 0,
        }
    }

    pub fn flat() -> Self {
        Self::new(Schema::flat)
    }

    pub fn with_tallies() -> Self {
        let tallies = TALLY_NAMES.map(|name| Metric::new(name, Kind::Exact));
        Self::new(|metrics| Schema::flat([metrics, tallies.into()].concat()))
    }

    /// Looks up the source lines of only these instructions, since reading debug information is slow.
    pub fn with_lines_only_for(self, is_wanted: impl Fn(&[u8]) -> bool + 'static) -> Self {
        Self { lines: Some((Box::new(is_wanted), HashSet::default())), ..self }
    }

    /// Any trees hold instructions and the models' costs, and come already bounded.
    pub fn with_models(models: Option<&Models>, has_trees: bool) -> Self {
        let modelled = models.map(Models::metrics).unwrap_or_default();
        let mut recorder = Self::new(|exact| {
            let metrics = [&exact[..1], &modelled, &exact[1..]].concat();
            if has_trees {
                Schema { tree_metrics: 1 + modelled.len(), ..Schema::with_calls(metrics) }
            } else {
                Schema::flat(metrics)
            }
        });
        recorder.builder.set_context_limit(usize::MAX);
        Self { modelled: modelled.len(), ..recorder }
    }

    pub fn threads(&mut self, run: &Run) -> Vec<ThreadId> {
        let builder = &mut self.builder;
        let enter = || {
            let processes =
                run.processes.iter().map(|process| builder.process(process.pid, words(process.arguments())));
            let processes: Vec<_> = processes.collect();
            run.threads.iter().map(|thread| builder.thread(processes[thread.process], thread.tid)).collect()
        };
        self.threads.get_or_insert_with(enter).clone()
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

    pub fn site(&mut self, module: ModuleId, symbols: &Rc<Symbols>, offset: FileOffset, code: &[u8]) -> SiteId {
        let object = self.object(module, symbols);
        self.cataloguer.site(&mut self.builder.catalog, object, offset, Code::new(code))
    }

    /// It stands for all generated code that was not kept.
    pub fn unkept_site(&mut self) -> SiteId {
        let function = self.generated_function(None);
        self.builder.catalog.site(Site { function, address: 0, code: Code::default(), position: None })
    }

    /// A function that a perf map lists, or the one for all other generated code.
    pub fn generated_function(&mut self, listed: Option<&(u64, String)>) -> FunctionId {
        let object = self.builder.catalog.object(Object { path: JIT.into(), ..Object::default() });
        let (address, name) = listed.map_or((None, JIT), |(start, name)| (Some(*start), name));
        self.builder.catalog.function(Function { address, ..Function::new(name, object) })
    }

    /// Adds the cost of each thread and each instruction.
    pub fn finish(
        self,
        description: recording::Run,
        run: &Run,
        blocks: &Blocks,
        attribution: &mut Attribution,
        text: SourceText,
    ) -> Result<Recording> {
        self.finish_with(None, description, run, blocks, attribution, text)
    }

    /// The same, for the models that it was made with.
    pub fn finish_with(
        mut self,
        models: Option<&Models>,
        description: recording::Run,
        run: &Run,
        blocks: &Blocks,
        attribution: &mut Attribution,
        text: SourceText,
    ) -> Result<Recording> {
        for (id, thread) in self.threads(run).into_iter().zip(&run.threads) {
            self.builder.charge_thread(id, &figures(thread.totals, thread.tallies, self.modelled));
            charge_instructions(&mut self, Some(id), blocks.of_thread(thread.id).collect(), blocks, attribution)?;
        }
        self.builder.run = recording::Run { processes: std::mem::take(&mut self.builder.run.processes), ..description };
        if !blocks.keeps_threads_apart() {
            charge_instructions(&mut self, None, blocks.executed().collect(), blocks, attribution)?;
        }
        charge_unkept_jit(&mut self, blocks.unkept_jit())?;
        models.into_iter().try_for_each(|models| models.record(&mut self, run, blocks, attribution))?;
        let Self { mut builder, mut cataloguer, lines, .. } = self;
        if let Some((_, sites)) = lines {
            cataloguer.keep_only_lines_of(|site| sites.contains(&site));
        }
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

/// The tallies are 0 unless the schema has them. It leaves room for so many `modelled` costs.
fn figures(totals: Totals, [iterations, lanes]: [u64; 2], modelled: usize) -> [u64; 7 + MODEL_METRICS.len()] {
    let [instructions, branches, conditional_branches, loads, stores] = totals.figures();
    let mut figures = [0; _];
    figures[0] = instructions;
    figures[1 + modelled..][..6].copy_from_slice(&[branches, conditional_branches, loads, stores, iterations, lanes]);
    figures
}

fn charge_instructions(
    recorder: &mut Recorder,
    thread: Option<ThreadId>,
    mut executed: Vec<(&Block, Counts)>,
    blocks: &Blocks,
    attribution: &mut Attribution,
) -> Result<()> {
    if executed.is_empty() {
        return Ok(());
    }
    executed.sort_by_cached_key(|(block, _)| (block.module, block.offset));
    let mut decoder = Decoder::default();
    for of_module in executed.chunk_by(|a, b| a.0.module == b.0.module) {
        let module = of_module[0].0.module;
        let object = recorder.object(module, attribution.symbols(blocks, module));
        let Recorder { builder, cataloguer, lines, modelled, .. } = recorder;
        // Blocks overlap, and some correct others, so an instruction's count is known once no more can reach it.
        let mut pending: Vec<(FileOffset, &[u8], Cost, Counts)> = Vec::new();
        let mut end = FileOffset(0);
        for (index, &(block, counts)) in of_module.iter().enumerate() {
            let code = blocks.code(block);
            pending.extend(
                decoder
                    .instructions(code)
                    .take(if counts.is_attempt() { 1 } else { usize::MAX })
                    .map(|(span, cost)| (block.offset + span.start as u64, &code[span], cost, counts)),
            );
            end = end.max(block.offset + code.len() as u64);
            if of_module.get(index + 1).is_some_and(|(next, _)| next.offset < end) {
                continue;
            }
            pending.sort_unstable_by_key(|&(offset, code, ..)| (offset, code));
            for same in pending.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
                let mut sum = Sum::default();
                same.iter().for_each(|&(_, _, cost, counts)| sum.add(cost, counts));
                let figures = figures(sum.totals()?, sum.tallies()?, *modelled);
                if figures != [0; _] || same.iter().any(|(.., counts)| counts.is_attempt()) {
                    let site = cataloguer.site(&mut builder.catalog, object, same[0].0, Code::new(same[0].1));
                    builder.charge_site(thread, site, &figures);
                    if let Some((is_wanted, sites)) = lines
                        && is_wanted(same[0].1)
                    {
                        sites.insert(site);
                    }
                }
            }
            pending.clear();
        }
    }
    Ok(())
}

fn charge_unkept_jit(recorder: &mut Recorder, sum: Sum) -> Result<()> {
    if sum.instructions() == 0 {
        return Ok(());
    }
    let (site, builder) = (recorder.unkept_site(), &mut recorder.builder);
    builder.charge_site(None, site, &figures(sum.totals()?, sum.tallies()?, recorder.modelled));
    let kept = grouped(MOST_JIT_BLOCKS);
    builder.run.notes.push(format!("Generated code beyond the first {kept} blocks is counted as one, at address 0."));
    Ok(())
}
