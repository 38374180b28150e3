//! `count --runs`: whether the count repeats, and if not, where it moved and what may have moved it.

use crate::arch;
use crate::attribute::Function;
use crate::collect::{Blocks, Run};
use abacist_protocol::store::Source;
use abacist_symbols::Module;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;

/// The runs so far.
#[derive(Default)]
pub struct Runs {
    totals: Vec<u64>,
    /// By name and object, in each run up to the last that it ran in.
    functions: BTreeMap<(String, String), Vec<u64>>,
    /// As [`Run::sources`].
    sources: u64,
}

#[derive(Serialize)]
pub struct Repetition {
    pub repeats: bool,
    /// Of each run.
    pub instructions: Vec<u64>,
    /// Those that moved, the furthest first.
    pub functions: Vec<Movement>,
    /// Those that the program touched and the run did not fix.
    pub sources: Vec<Cause>,
}

#[derive(Serialize)]
pub struct Movement {
    pub name: String,
    pub object: String,
    pub least: u64,
    pub most: u64,
}

#[derive(Clone, Copy, Serialize)]
pub struct Cause {
    pub name: &'static str,
    pub description: &'static str,
    /// By `--repeatable`.
    pub can_be_fixed: bool,
}

const CAUSES: [(&[Source], &str, &str, bool); 12] = [
    (&[Source::Addresses], "addresses", "addresses and the environment", true),
    (&[Source::Random, Source::RandomDevice], "random", "random numbers", true),
    (&[Source::Clock], "clock", "the clock or the time stamp counter", true),
    (&[Source::ProcessIds], "process_ids", "process ids", true),
    (&[Source::Processors], "processors", "the number of processors, or which one it runs on", true),
    (&[Source::Threads], "threads", "threads, which race", false),
    (&[Source::Children], "processes", "child processes, which race and have real ids", false),
    (&[Source::Timers], "timers", "timers, which ring in real time", false),
    (&[Source::Network], "network", "the network", false),
    (&[Source::System], "system", "the system's state: /proc, /sys, uname or sysinfo", false),
    (&[Source::Listings], "listings", "the contents and order of directories", false),
    (&[Source::WorkingDirectory], "directory", "the path of the working directory", false),
];

impl Runs {
    pub fn add(&mut self, run: &Run, functions: &[Function], blocks: &Blocks) {
        let index = self.totals.len();
        self.totals.push(run.totals.map_or(0, |totals| totals.instructions));
        for function in functions {
            let key = (function.name.to_string(), function.object.to_string_lossy().into());
            let counts = self.functions.entry(key).or_default();
            counts.resize(index + 1, 0);
            counts[index] += function.instructions;
        }
        let of_run =
            [(true, Source::Addresses), (run.has_threads(), Source::Threads), (run.has_children(), Source::Children)];
        let of_run = of_run.into_iter().filter_map(|(is_touched, source)| is_touched.then_some(source));
        let sources = of_run.chain(functions.iter().filter_map(source_in_vdso)).chain(sources_in_code(blocks));
        self.sources |= sources.fold(run.sources, |bits, source| bits | source.bit());
    }

    pub fn conclude(self, is_repeatable: bool) -> Repetition {
        let movement = |((name, object), mut counts): ((String, String), Vec<u64>)| {
            counts.resize(self.totals.len(), 0);
            let (least, most) = (*counts.iter().min()?, *counts.iter().max()?);
            (least != most).then_some(Movement { name, object, least, most })
        };
        let mut functions: Vec<_> = self.functions.into_iter().filter_map(movement).collect();
        functions.sort_by_key(|function| Reverse(function.most - function.least));

        let touched =
            CAUSES.into_iter().filter(|(sources, ..)| sources.iter().any(|source| self.sources & source.bit() != 0));
        let causes = touched.map(|(_, name, description, can_be_fixed)| Cause { name, description, can_be_fixed });
        let sources = causes.filter(|cause| !(is_repeatable && cause.can_be_fixed)).collect();
        Repetition { repeats: functions.is_empty(), instructions: self.totals, functions, sources }
    }
}

/// These stand in for system calls.
fn source_in_vdso(function: &Function) -> Option<Source> {
    let name = (function.object == "[vdso]").then(|| function.name.to_string())?;
    let known = [("time", Source::Clock), ("getrandom", Source::Random), ("getcpu", Source::Processors)];
    known.into_iter().find_map(|(part, source)| name.contains(part).then_some(source))
}

fn sources_in_code(blocks: &Blocks) -> BTreeSet<Source> {
    // The loader times itself in every run, and makes no use of it.
    let is_programs = |module: &Module| match module {
        Module::File { path, .. } => !path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"ld-linux")),
        _ => true,
    };
    let executed =
        blocks.all().iter().filter(|block| block.executions != 0 && is_programs(blocks.module(block.module)));
    executed.flat_map(|block| arch::sources(blocks.code(block))).collect()
}
