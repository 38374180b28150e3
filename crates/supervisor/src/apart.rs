//! A recording that keeps each thread's costs apart, and each part of them between two of Valgrind's requests.

use crate::cli::{DEFAULT_MAX_CONTEXTS, EngineOptions};
use crate::collect::History;
use crate::models::ModelOptions;
use crate::profile::{self, Plan};
use abacist_launch::{Ending, Failure};
use abacist_protocol::store::Watches;
use abacist_recording::Recording;
use abacist_symbols::SourceText;

pub struct Apart {
    pub recording: Recording,
    pub ending: Ending,
    /// One for each of the recording's processes.
    pub histories: Vec<History>,
}

/// Counts by Valgrind's rules.
pub fn record_apart(engine: EngineOptions, models: &ModelOptions, has_calls: bool) -> Result<Apart, Failure> {
    let max_contexts = has_calls.then_some(DEFAULT_MAX_CONTEXTS);
    let plan = Plan { tool: "valgrind", max_contexts, models, watches: Watches::REP_PASSES, text: SourceText::LeftOut };
    let (recording, ending, run) = profile::record(&EngineOptions { keeps_threads_apart: true, ..engine }, plan)?;
    Ok(Apart { recording, ending, histories: run.histories })
}
