//! What a footprint adds to the JSON report, and to the page.

use crate::footprint::Summary;
use abacist_recording::footprint::{Extent, ThreadFootprint};
use serde::Serialize;

#[rustfmt::skip]
const KEYS: [&str; 8] = [
    "lines_loaded", "lines_stored", "lines_executed", "lines_touched",
    "pages_loaded", "pages_stored", "pages_executed", "pages_touched",
];

pub fn figures<'a>(extent: Extent) -> impl Iterator<Item = (&'a str, u64)> {
    KEYS.into_iter().zip(extent.figures())
}

struct Keyed(Extent);

impl Serialize for Keyed {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(figures(self.0))
    }
}

#[derive(Serialize)]
pub struct Parts<'a> {
    mappings: Vec<Mapping<'a>>,
    working_sets: Vec<Thread>,
}

#[derive(Serialize)]
struct Mapping<'a> {
    name: &'a str,
    #[serde(flatten)]
    extent: Keyed,
}

#[derive(Serialize)]
struct Thread {
    pid: u64,
    tid: u64,
    #[serde(flatten)]
    extent: Keyed,
    window_instructions: u64,
    windows: Vec<Window>,
}

#[derive(Serialize)]
struct Window {
    start: u64,
    #[serde(flatten)]
    extent: Keyed,
    new_lines: u64,
}

impl<'a> Parts<'a> {
    pub fn new(summary: &Summary<'a>, most_threads: usize) -> Self {
        let thread = |&&ThreadFootprint { pid, tid, extent, window_len, ref windows }: &&ThreadFootprint| {
            let windows =
                windows.iter().map(|it| Window { start: it.start, extent: Keyed(it.extent), new_lines: it.new_lines });
            Thread { pid, tid, extent: Keyed(extent), window_instructions: window_len, windows: windows.collect() }
        };
        Self {
            mappings: summary.mappings.iter().map(|&(name, extent)| Mapping { name, extent: Keyed(extent) }).collect(),
            working_sets: summary.threads.iter().take(most_threads).map(thread).collect(),
        }
    }
}
