//! `abacist transitions`: where AVX and legacy SSE code collide.

mod blocks;
mod tally;
mod text;

pub(crate) use blocks::by_process;
pub use blocks::{Landmark, PayingBlock, ProcessPenalties};
pub use tally::{Collision, Penalty, Tally};

use crate::attribute::Attribution;
use crate::cli::{EPILOGUE, EngineOptions};
use crate::collect::Blocks;
use crate::error::Result;
use crate::execute::{Executed, execute};
use crate::places::{self, Description};
use crate::record::{self, Recorder};
use crate::report::{self, Report};
use abacist_launch::{Output, show};
use abacist_protocol::store::Watches;
use abacist_symbols::SourceText;
use clap::{Parser, ValueEnum};
use serde::Serialize;
use serde_json::json;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

/// Find where AVX and legacy SSE code collide
#[derive(Parser)]
#[command(override_usage = "abacist transitions [OPTIONS] [--] PROGRAM [ARGS]...", after_help = EPILOGUE)]
pub struct Options {
    /// Whose penalties to list, and to give as the totals in JSON
    #[arg(long, value_enum, default_value_t = Model::Sandybridge)]
    model: Model,

    /// Write the whole result as JSON, to standard output if FILE is -
    #[arg(long, value_name = "FILE")]
    json: Option<OsString>,

    /// Save a recording of the instruction counts, as `abacist count` does
    #[arg(short, long, value_name = "FILE")]
    output: Option<OsString>,

    /// Show the N most frequent pairs of instructions
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,

    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum Model {
    /// Sandy Bridge to Broadwell: each change between the two kinds of code stalls
    #[value(alias = "sandy-bridge", alias = "snb")]
    Sandybridge,
    /// Skylake and later: each legacy instruction is slow while the upper halves are dirty
    #[value(alias = "skl")]
    Skylake,
}

impl Penalty {
    fn model(self) -> Model {
        if self == Self::SseWhileDirty { Model::Skylake } else { Model::Sandybridge }
    }
}

/// The collisions of the same instructions, in all processes.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Pair {
    kind: Penalty,
    paid_by: Description,
    dirtied_by: Option<Description>,
    #[serde(skip_serializing_if = "Option::is_none")]
    saved_by: Option<Description>,
}

#[derive(Serialize)]
struct Site {
    count: u64,
    #[serde(flatten)]
    pair: Pair,
}

/// Returns the exit status.
pub fn run(options: &Options) -> Result<u8> {
    let json = options.json.as_deref().map(Output::prepare).transpose()?;
    let saved = options.output.as_deref().map(Output::prepare).transpose()?;
    let (mut attribution, mut tally) = (Attribution::default(), Tally::default());
    let Executed { ending, mut run, blocks, .. } =
        execute(&options.engine, Watches::TRANSITIONS, &mut attribution, vec![&mut tally])?;
    let sites = sites(&tally, options.model, &blocks, &mut attribution, &mut run.notes)?;
    let (functions, notes) = if json.is_some() { attribution.functions(&blocks)? } else { Default::default() };
    run.notes.extend(notes);

    let report = Report { command: &options.engine.command, ending, run, functions, per_thread: true };
    show(&text::text(&report, &tally, &sites, options.top));
    if let Some(json) = json {
        let total = |penalty| tally.total(penalty);
        let totals = |model| match model {
            Model::Sandybridge => {
                json!({"avx_to_sse": total(Penalty::AvxToSse), "sse_to_avx": total(Penalty::SseToAvx)})
            }
            Model::Skylake => json!({"avx_to_sse": total(Penalty::SseWhileDirty), "sse_to_avx": 0}),
        };
        let models = json!({"sandybridge": totals(Model::Sandybridge), "skylake": totals(Model::Skylake)});
        let more = json!({"model": options.model, "models": models, "sites": sites});
        json.write(|out| report::extended_json(&report, totals(options.model), more, out))?;
    }
    if let Some(saved) = saved {
        let (description, run) = (record::describe("transitions", &report), report.run);
        let recording = Recorder::flat().finish(description, &run, &blocks, &mut attribution, SourceText::Kept)?;
        saved.write(|out| recording.write(out))?;
    }
    Ok(ending.exit_status())
}

/// The most frequent first.
fn sites(
    tally: &Tally,
    model: Model,
    blocks: &Blocks,
    attribution: &mut Attribution,
    notes: &mut BTreeSet<String>,
) -> Result<Vec<Site>> {
    let collisions = || tally.collisions().filter(|(collision, _)| collision.penalty.model() == model);
    let places = collisions().flat_map(|(one, _)| [Some(one.payer), one.dirtier, one.saver]).flatten();
    let descriptions = places::describe(places, blocks, attribution, notes)?;
    let mut counts = BTreeMap::new();
    for (Collision { penalty, payer, dirtier, saver, .. }, times) in collisions() {
        let describe = |place| descriptions[&place].clone();
        let (dirtied_by, saved_by) = (dirtier.map(describe), saver.map(describe));
        *counts.entry(Pair { kind: penalty, paid_by: describe(payer), dirtied_by, saved_by }).or_default() += times;
    }
    let mut sites: Vec<Site> = counts.into_iter().map(|(pair, count)| Site { count, pair }).collect();
    sites.sort_by_key(|site| Reverse(site.count));
    Ok(sites)
}
