//! `abacist profile`: builds each thread's calling-context tree from its trace, while the program runs.

mod follower;
mod forest;
mod stack;
mod traces;
mod trees;

use crate::attribute::Attribution;
use crate::cli::{EngineOptions, ProfileOptions};
use crate::collect::Run;
use crate::error::Result;
use crate::execute::{Executed, execute};
use crate::models::{ModelOptions, Models};
use crate::record::{self, Recorder};
use crate::report::Report;
use crate::streams::Reader;
use abacist_launch::{Ending, Outcome, grouped};
use abacist_protocol::store::Watches;
use abacist_recording::Recording;
use abacist_report::Destinations;
use abacist_symbols::SourceText;
use traces::Traces;

/// What to record.
pub struct Plan<'a> {
    pub tool: &'static str,
    /// `None` for no call trees.
    pub max_contexts: Option<usize>,
    pub models: &'a ModelOptions,
    pub watches: Watches,
    pub text: SourceText,
}

pub fn run(mut options: ProfileOptions) -> Outcome {
    options.engine.keeps_threads_apart = options.models.counts_hits;
    let destinations = Destinations::prepare(&options.recording)?;
    let (max_contexts, text) = (Some(options.max_contexts), options.recording.source.text());
    let plan = Plan { tool: "profile", max_contexts, models: &options.models, watches: Watches::NONE, text };
    let (recording, ending, _) = record(&options.engine, plan)?;
    destinations.present(&recording)?;
    Ok(ending.exit_status())
}

pub fn record(engine: &EngineOptions, plan: Plan) -> Result<(Recording, Ending, Run)> {
    let (mut attribution, mut models) = (Attribution::default(), Models::new(plan.models, engine.keeps_threads_apart));
    let mut traces = plan.max_contexts.map(|limit| Traces::new(limit, models.take()));
    let (watches, readers): (_, Vec<&mut dyn Reader>) = match &mut traces {
        Some(traces) => (Watches::CALLS.with(plan.models.watches_in_trees()), vec![traces]),
        None => (plan.models.watches(), models.iter_mut().map(|models| models as _).collect()),
    };
    let Executed { ending, mut run, blocks, mut functions, .. } =
        execute(engine, watches.with(plan.watches), &mut attribution, readers)?;
    let mut models = models.or_else(|| traces.as_mut()?.models.take());
    models.iter_mut().for_each(|models| models.conclude(&mut run, &blocks));
    let mut recorder = Recorder::with_models(models.as_ref(), traces.is_some());
    let lost = traces.as_ref().map_or(0, |traces| traces.lost);
    if let Some(traces) = traces {
        trees::record_trees(&traces, models.as_ref(), &mut functions, &run, &mut recorder)?;
    }
    if lost > 0 {
        run.notes.insert(format!(
            "Control came to a stack that the tree could not place, and began a new root there. Calls and own costs \
             stay exact. Times: {}.",
            grouped(lost)
        ));
    }
    let report = Report { command: &engine.command, ending, run, functions: Vec::new(), per_thread: false };
    let description = record::describe(plan.tool, &report);
    let recording =
        recorder.finish_with(models.as_ref(), description, &report.run, &blocks, &mut attribution, plan.text)?;
    Ok((recording, ending, report.run))
}
