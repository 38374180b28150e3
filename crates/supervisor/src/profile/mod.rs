//! `abacist profile`: builds each thread's calling-context tree from its trace, while the program runs.

mod follower;
mod forest;
mod stack;
mod traces;
mod trees;

use crate::attribute::Attribution;
use crate::cli::ProfileOptions;
use crate::error::Result;
use crate::execute::{Executed, execute};
use crate::models::Models;
use crate::record::{self, Recorder};
use crate::report::Report;
use abacist_launch::{Ending, Outcome, grouped};
use abacist_protocol::store::Watches;
use abacist_recording::Recording;
use abacist_report::Destinations;
use traces::Traces;

pub fn run(mut options: ProfileOptions) -> Outcome {
    options.engine.keeps_threads_apart = options.models.counts_hits;
    let destinations = Destinations::prepare(&options.recording)?;
    let (recording, ending) = record(&options)?;
    destinations.present(&recording)?;
    Ok(ending.exit_status())
}

fn record(options: &ProfileOptions) -> Result<(Recording, Ending)> {
    let command = &options.engine.command;
    let models = Models::new(&options.models, options.engine.keeps_threads_apart);
    let (mut attribution, mut traces) = (Attribution::default(), Traces::new(options.max_contexts, models));
    let watches = Watches::CALLS.with(options.models.watches_in_trees());
    let Executed { ending, mut run, blocks, mut functions, .. } =
        execute(&options.engine, watches, &mut attribution, vec![&mut traces])?;
    traces.models.iter_mut().for_each(|models| models.conclude(&mut run, &blocks));
    let mut recorder = Recorder::with_models(traces.models.as_ref(), true);
    trees::record_trees(&traces, &mut functions, &run, &mut recorder)?;
    let Traces { models, lost, .. } = { traces };
    if lost > 0 {
        run.notes.insert(format!(
            "Control came to a stack that the tree could not place, and began a new root there. Calls and own costs \
             stay exact. Times: {}.",
            grouped(lost)
        ));
    }
    let report = Report { command, ending, run, functions: Vec::new(), per_thread: false };
    let description = record::describe("profile", &report);
    let text = options.recording.source.text();
    Ok((recorder.finish_with(models.as_ref(), description, &report.run, &blocks, &mut attribution, text)?, ending))
}
