//! The page's charts of the instruction mix.

use crate::mix::{self, Census, Executed, Work};
use crate::{Profile, Result};
use abacist_recording::FunctionId;
use serde::Serialize;

const MOST_FUNCTIONS: usize = 500;
const MOST_THREADS: usize = 64;

#[derive(Serialize)]
pub struct Mixes {
    whole: Mix,
    /// The first so many of the page's.
    functions: Vec<Mix>,
    threads: Vec<(String, Mix)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Mix {
    instructions: u64,
    flops: Option<u64>,
    precisions: Vec<(&'static str, u64)>,
    bytes_read: Option<u64>,
    bytes_written: Option<u64>,
    intensity: Option<f64>,
    charts: Vec<Chart>,
}

#[derive(Serialize)]
struct Chart {
    key: &'static str,
    unit: &'static str,
    title: &'static str,
    ranked: bool,
    rows: Vec<(String, u64)>,
}

impl Mix {
    fn of(executed: &[Executed]) -> Self {
        let work = Work::of(executed);
        let charts = mix::histograms(executed).into_iter();
        let charts =
            charts.map(|it| Chart { key: it.key, unit: it.unit, title: it.title, ranked: it.is_ranked, rows: it.rows });
        Self {
            instructions: work.instructions,
            flops: work.flops(),
            precisions: work.flops_by_precision().collect(),
            bytes_read: work.bytes_read,
            bytes_written: work.bytes_written,
            intensity: work.arithmetic_intensity(),
            charts: charts.collect(),
        }
    }
}

/// `None` unless `abacist mix` made the recording.
pub fn gather<'a>(profile: &'a Profile<'a>, functions: impl Iterator<Item = FunctionId>) -> Result<Option<Mixes>> {
    let Some(census) = Census::if_tallied(profile) else { return Ok(None) };
    let executed = census.all()?;
    let functions = functions.take(MOST_FUNCTIONS).map(|function| Mix::of(mix::of_function(&executed, function)));
    let threads = census.threads().into_iter().take(MOST_THREADS).map(|(name, executed)| (name, Mix::of(&executed)));
    Ok(Some(Mixes { whole: Mix::of(&executed), functions: functions.collect(), threads: threads.collect() }))
}
