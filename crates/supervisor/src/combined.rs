//! Several analyses of one run, for a front end that has its own command line and formats.

pub use crate::footprint::{Classes, FootprintRequest, ProcessLines};

use crate::arch;
use crate::attribute::Attribution;
use crate::cli::EngineOptions;
use crate::collect::{Blocks, Run};
use crate::error::Result;
use crate::execute::{Executed, execute};
use crate::footprint::Footprints;
use crate::record::{self, Recorder};
use crate::report::Report;
pub use crate::streams::Reader;
use crate::transitions::{self, ProcessPenalties, Tally};
use abacist_launch::{Ending, Failure};
use abacist_protocol::store::Watches;
use abacist_recording::Recording;
use abacist_symbols::SourceText;
use abacist_x86::cpu::Model;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Request {
    pub engine: EngineOptions,
    /// The tallies and the rule for REP that are wanted.
    pub counting: Watches,
    /// Whether to record each thread's count of each instruction.
    pub records: bool,
    /// The instructions that this processor lacks get their source lines.
    pub checked: Option<&'static Model>,
    pub footprint: Option<FootprintRequest>,
    pub finds_transitions: bool,
}

pub struct Measured {
    pub pid: u64,
    pub ending: Ending,
    /// If the request was for one.
    pub recording: Option<Recording>,
    /// By process id and path.
    pub images: BTreeMap<(u64, String), Image>,
    /// By process id, if the request was for them.
    pub footprints: BTreeMap<u64, ProcessLines>,
    /// Likewise.
    pub transitions: BTreeMap<u64, ProcessPenalties>,
    /// The notes on the run, if some of it was not counted.
    pub warnings: Vec<String>,
}

/// Where a process had an executable or a library.
#[derive(Clone, Copy, Default)]
pub struct Image {
    /// The address of the start of the file.
    pub base: u64,
    /// What to add to the addresses in a recording.
    pub bias: u64,
}

/// `tracer` gets the steps of all threads.
pub fn measure(mut request: Request, tracer: Option<&mut dyn Reader>) -> std::result::Result<Measured, Failure> {
    request.engine.keeps_threads_apart = request.records || request.finds_transitions;
    let mut attribution = Attribution::default();
    let (mut watches, mut readers) = (request.counting, Vec::<&mut dyn Reader>::new());
    let mut footprints = request.footprint.map(Footprints::new);
    if let Some((footprints, wanted)) = footprints.as_mut().zip(request.footprint) {
        (watches, request.engine.windows) = (watches.with(Watches::FOOTPRINT), wanted.windows);
        readers.push(footprints);
    }
    let mut tally = request.finds_transitions.then(Tally::default);
    if let Some(tracer) = tracer {
        watches = watches.with(Watches::STEPS);
        readers.push(tracer);
    }
    if let Some(tally) = &mut tally {
        watches = watches.with(Watches::TRANSITIONS);
        readers.push(tally);
    }
    let Executed { job, ending, run, blocks, .. } = execute(&request.engine, watches, &mut attribution, readers)?;

    let images = images(&run, &blocks, &mut attribution);
    let transitions =
        tally.map(|tally| transitions::by_process(&tally, &run, &blocks, &mut attribution)).unwrap_or_default();
    let report = Report { command: &request.engine.command, ending, run, functions: Vec::new(), per_thread: true };
    let description = record::describe("sde", &report);
    let warnings = if report.run.is_whole(ending) { Vec::new() } else { description.notes.clone() };
    let record = || -> Result<Recording> {
        let recorder = if watches.has(Watches::TALLIES) { Recorder::with_tallies() } else { Recorder::flat() };
        let recorder = recorder.with_lines_only_for(arch::is_lacking(request.checked));
        recorder.finish(description, &report.run, &blocks, &mut attribution, SourceText::LeftOut)
    };
    let recording = request.records.then(record).transpose()?;
    let footprints = footprints.map(Footprints::by_process).unwrap_or_default();
    Ok(Measured { pid: job.pid().as_raw_pid() as u64, ending, recording, images, footprints, transitions, warnings })
}

fn images(run: &Run, blocks: &Blocks, attribution: &mut Attribution) -> BTreeMap<(u64, String), Image> {
    let mut images = BTreeMap::new();
    for thread in &run.threads {
        for (module, offset, address) in blocks.places(thread.id) {
            let linked = attribution.symbols(blocks, module).address(offset).unwrap_or(offset.0);
            let image = Image { base: address.0.wrapping_sub(offset.0), bias: address.0.wrapping_sub(linked) };
            images.insert(
                (run.processes[thread.process].pid, blocks.module(module).name().to_string_lossy().into()),
                image,
            );
        }
    }
    images
}
