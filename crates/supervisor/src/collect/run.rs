//! The outcome of collecting.

use super::History;
use crate::error::{Error, Result};
use abacist_launch::Ending;
use abacist_protocol::record::Obstacle;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::rc::Rc;

#[derive(Debug, Default)]
pub struct Run {
    /// `None` if nothing ran under the engine.
    pub totals: Option<Totals>,
    /// In the order that they began.
    pub processes: Vec<Process>,
    pub threads: Vec<Thread>,
    /// One for each process.
    pub histories: Vec<History>,
    /// Killed from outside while running, so each may be off by one block.
    pub threads_cut_short: u64,
    pub unfollowed: Vec<Unfollowed>,
    pub refusals: Vec<Refused>,
    /// The id of each process that the engine had to end, and why.
    pub fatalities: Vec<(u64, String)>,
    pub notes: BTreeSet<String>,
    /// What two runs must share to be comparable.
    pub conditions: BTreeMap<String, String>,
    /// In a run with a scope, whether any thread came into it.
    pub entered_scope: bool,
    /// A bit for each [source](abacist_protocol::store::Source) that the engine noted.
    pub sources: u64,
}

impl Run {
    /// Whether any process had more than one.
    pub fn has_threads(&self) -> bool {
        self.threads.iter().any(|thread| thread.tid != self.processes[thread.process].pid)
    }

    pub fn has_children(&self) -> bool {
        self.processes.iter().any(|process| process.forked)
    }
}

impl Run {
    /// Whether every process and thread was counted to its own end.
    pub fn is_whole(&self, ending: Ending) -> bool {
        let is_cut_short = self.threads_cut_short > 0 || self.processes.iter().any(|process| process.still_running);
        !is_cut_short && self.unfollowed.is_empty() && ending.signal().is_none()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Totals {
    pub instructions: u64,
    pub branches: u64,
    pub conditional_branches: u64,
    pub loads: u64,
    pub stores: u64,
}

impl Totals {
    /// The names of [`Self::figures`].
    pub const NAMES: [&str; 5] = ["instructions", "branches", "conditional_branches", "loads", "stores"];

    pub fn figures(self) -> [u64; 5] {
        [self.instructions, self.branches, self.conditional_branches, self.loads, self.stores]
    }
}

/// One process running one program: a fork and an exec each begin another.
#[derive(Debug)]
pub struct Process {
    pub pid: u64,
    /// The arguments, with a NUL after each.
    pub command: Rc<[u8]>,
    /// It began by fork, so the command is its parent's.
    pub forked: bool,
    pub instructions: u64,
    pub still_running: bool,
}

impl Process {
    pub fn arguments(&self) -> impl Iterator<Item = &OsStr> {
        let arguments = self.command.split_inclusive(|&byte| byte == 0);
        arguments.map(|argument| OsStr::from_bytes(argument.strip_suffix(&[0]).unwrap_or(argument)))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Thread {
    /// Unique in the run.
    pub id: u64,
    /// An index into [`Run::processes`].
    pub process: usize,
    pub tid: u64,
    pub totals: Totals,
    pub tallies: [u64; 2],
}

/// A program that ran natively.
#[derive(Debug, PartialEq, Eq)]
pub struct Unfollowed {
    pub path: PathBuf,
    pub reason: Obstacle,
}

/// A program that did not start.
#[derive(Debug)]
pub struct Refused {
    /// The file at fault: the program, or an interpreter.
    pub path: PathBuf,
    pub reason: Obstacle,
    pub errno: i32,
}

/// A finished sum of counters. Corrections never outweigh what they correct.
pub fn non_negative(sum: i128) -> Result<u64> {
    sum.try_into().map_err(|_| Error::Damaged("a sum of counters is negative or absurdly large"))
}
