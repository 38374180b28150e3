//! Names each sample's frames, and adds it to the recording.

use crate::Session;
use crate::cli::Options;
use crate::error::Error;
use crate::feed::{CallStack, Frame, Message, ModuleId, Sample};
use abacist_counters::{Linux, Processor};
use abacist_launch::{Ending, grouped};
use abacist_recording::{Builder, Code, FunctionId, Metric, ProcessId, Recording, Run, Schema, Site, ThreadId};
use abacist_symbols::{Cataloguer, Module, ObjectKey, SourceText, Symbols};
use foldhash::HashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

const INCOMPLETE: &str = "[incomplete stack]";
const NO_USER_STACK: &str = "[kernel: exec or exit]";

/// All samples, and those of them that were waiting.
type Costs = [u64; 2];

pub struct Recorder {
    builder: Builder,
    cataloguer: Cataloguer,
    metrics: usize,
    /// `None` for generated code, whose perf map is not whole until the end.
    modules: HashMap<ModuleId, (Module, Option<ObjectKey>)>,
    functions: HashMap<Frame, FunctionId>,
    processes: HashMap<u32, ProcessId>,
    threads: HashMap<(u32, u64), (ThreadId, Arc<str>)>,
    /// The stacks that pass through generated code.
    deferred: HashMap<(ThreadId, CallStack), Costs>,
    leaves: HashMap<(ThreadId, Frame), Costs>,
    samples: u64,
    incomplete: u64,
}

fn add(sum: &mut Costs, costs: Costs) {
    *sum = [sum[0] + costs[0], sum[1] + costs[1]];
}

impl Recorder {
    pub fn new(options: &Options, mut run: Run) -> Self {
        let mut metrics = vec![Metric::samples(options.period().as_nanos() as u64)];
        if options.wall {
            metrics.push(Metric { name: "waiting_samples".into(), ..metrics[0].clone() });
        }
        run.conditions.insert("clock".into(), if options.wall { "wall" } else { "cpu" }.into());
        run.conditions.insert("cpu".into(), Processor::of(&Linux, 0).name);
        let (modules, functions, processes, threads, deferred, leaves, samples, incomplete) = Default::default();
        Self {
            metrics: metrics.len(),
            builder: Builder::new(Schema::with_stacks(metrics), run),
            cataloguer: Cataloguer::default(),
            modules,
            functions,
            processes,
            threads,
            deferred,
            leaves,
            samples,
            incomplete,
        }
    }

    pub fn take_all(&mut self, batch: Vec<Message>) {
        batch.into_iter().for_each(|message| self.take(message));
        self.cataloguer.read_ahead();
    }

    fn take(&mut self, message: Message) {
        match message {
            Message::Module(id, module) => {
                // Reading the names now also beats a program that removes its files.
                let object = (!matches!(module, Module::Jit { .. })).then(|| self.enter(&module));
                self.modules.insert(id, (module, object));
            }
            Message::Sample(sample) => {
                let (thread, costs) =
                    (self.thread(&sample), [sample.weight, sample.weight * u64::from(sample.is_waiting)]);
                if sample.stack.frames.iter().all(|frame| self.modules[&frame.module].1.is_some()) {
                    self.charge(thread, &sample.stack, costs);
                } else {
                    add(self.deferred.entry((thread, sample.stack)).or_default(), costs);
                }
            }
        }
    }

    pub fn finish(mut self, session: Session, is_launched: bool, text: SourceText) -> Result<Recording, Error> {
        for ((thread, stack), costs) in std::mem::take(&mut self.deferred) {
            self.charge(thread, &stack, costs);
        }
        self.charge_leaves();
        let run = &mut self.builder.run;
        run.conditions.insert("method".into(), session.method.into());
        run.tallies.insert("incomplete_stacks".into(), self.incomplete);
        run.exit_status = is_launched.then(|| session.ending.exit_status());
        if is_launched && session.ending != Ending::Exited(0) {
            run.notes.push(format!("The program {}.", session.ending));
        }
        run.notes.push(match (self.samples, self.incomplete) {
            (0, _) => "There are no samples: the program ran too briefly, or only waited. Try -F or --wall.".into(),
            (all, cut) => format!(
                "Incomplete stacks: {} of {} ({:.1}%).",
                grouped(cut),
                grouped(all),
                100.0 * cut as f64 / all as f64
            ),
        });
        run.notes.extend(session.notes);
        run.notes.extend(self.cataloguer.finish(&mut self.builder.catalog, text));
        self.builder.finish().map_err(|inconsistency| Error::Inconsistent(inconsistency.0))
    }

    fn enter(&mut self, module: &Module) -> ObjectKey {
        self.cataloguer.object(&mut self.builder.catalog, Symbols::load(module))
    }

    fn object(&mut self, id: ModuleId) -> ObjectKey {
        self.modules[&id].1.unwrap_or_else(|| {
            let module = self.modules[&id].0.clone();
            let object = self.enter(&module);
            self.modules.insert(id, (module, Some(object)));
            object
        })
    }

    fn thread(&mut self, Sample { program, tid, thread_name, .. }: &Sample) -> ThreadId {
        let builder = &mut self.builder;
        let process = self.processes.entry(program.serial);
        let process = *process.or_insert_with(|| builder.process(program.pid, program.command.clone()));
        let (thread, name) =
            self.threads.entry((program.serial, *tid)).or_insert_with(|| (builder.thread(process, *tid), "".into()));
        if name != thread_name {
            *name = thread_name.clone();
            builder.name_thread(*thread, name.to_string());
        }
        *thread
    }

    fn function(&mut self, frame: Frame) -> FunctionId {
        if let Some(&known) = self.functions.get(&frame) {
            return known;
        }
        let object = self.object(frame.module);
        *self.functions.entry(frame).or_insert(self.cataloguer.function(
            &mut self.builder.catalog,
            object,
            frame.offset,
        ))
    }

    fn charge(&mut self, thread: ThreadId, stack: &CallStack, costs: Costs) {
        self.samples += costs[0];
        self.incomplete += if stack.is_whole { 0 } else { costs[0] };
        let label = if stack.is_whole { stack.frames.is_empty().then_some(NO_USER_STACK) } else { Some(INCOMPLETE) };
        let mut functions = Vec::from_iter(label.map(|label| self.builder.catalog.label(label)));
        functions.extend(stack.frames.iter().rev().map(|&frame| self.function(frame)));
        match stack.frames.first() {
            Some(&leaf) => add(self.leaves.entry((thread, leaf)).or_default(), costs),
            None => {
                let site = Site { function: functions[0], address: 0, code: Code::default(), position: None };
                let site = self.builder.catalog.site(site);
                self.builder.charge_site(Some(thread), site, &costs[..self.metrics]);
            }
        }
        if let Some(context) = self.builder.stack(thread, functions) {
            self.builder.charge_context(thread, context, 0, &costs[..self.metrics]);
        }
    }

    /// Module by module, so that each file is opened once for the instructions' bytes.
    fn charge_leaves(&mut self) {
        let mut by_module: BTreeMap<ModuleId, Vec<_>> = BTreeMap::new();
        for ((thread, frame), costs) in std::mem::take(&mut self.leaves) {
            by_module.entry(frame.module).or_default().push((frame.offset, thread, costs));
        }
        for (id, mut leaves) in by_module {
            leaves.sort_unstable_by_key(|&(offset, ..)| offset);
            let object = self.object(id);
            let elf = self.modules[&id].0.open().ok();
            for (offset, thread, costs) in leaves {
                let bytes = elf.as_ref().and_then(|elf| elf.bytes(offset, Code::LONGEST as u64)).unwrap_or_default();
                let site = self.cataloguer.site(&mut self.builder.catalog, object, offset, Code::new(&bytes));
                self.builder.charge_site(Some(thread), site, &costs[..self.metrics]);
            }
        }
    }
}
