//! Who ran, and at what cost.

use crate::footprint::Footprint;
use crate::{Costs, FunctionId, SiteId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// One use of a command that records.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// The command of abacist's that made it, such as `count`.
    pub tool: String,
    pub command: Vec<String>,
    /// As a shell reports it. `None` if the program outlived the recording.
    pub exit_status: Option<u8>,
    /// What two runs must share to be comparable, such as the processor's model. Never a variable's value.
    pub conditions: BTreeMap<String, String>,
    /// Counts that belong to no code and that add up over runs, such as `incomplete_stacks`.
    pub tallies: BTreeMap<String, u64>,
    /// What a reader must know to trust the figures, in whole sentences.
    pub notes: Vec<String>,
    pub processes: Vec<Process>,
    /// The costs of instructions whose thread is unknown.
    #[serde(skip)]
    pub sites: SiteCosts,
    #[serde(skip)]
    pub footprint: Option<Footprint>,
}

impl Run {
    pub fn new(tool: &str, command: Vec<String>) -> Self {
        Self { tool: tool.into(), command, ..Self::default() }
    }

    pub fn threads(&self) -> impl Iterator<Item = &Thread> {
        self.processes.iter().flat_map(|process| &process.threads)
    }

    pub(crate) fn threads_mut(&mut self) -> impl Iterator<Item = &mut Thread> {
        self.processes.iter_mut().flat_map(|process| &mut process.threads)
    }

    /// The run's own, and then each thread's.
    pub fn site_costs(&self) -> impl Iterator<Item = &SiteCosts> {
        std::iter::once(&self.sites).chain(self.threads().map(|thread| &thread.sites))
    }
}

/// One process running one program: a fork and an exec each begin another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u64,
    pub command: Vec<String>,
    pub threads: Vec<Thread>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    pub tid: u64,
    /// Empty if it is unknown.
    pub name: String,
    /// For each metric.
    pub totals: Vec<u64>,
    #[serde(skip)]
    pub tree: Tree,
    #[serde(skip)]
    pub sites: SiteCosts,
}

/// A calling-context tree, which may have several roots. A parent comes before its children.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree {
    pub contexts: Vec<Context>,
    /// What each context cost, without its children.
    pub own: Costs,
}

/// A function, as reached by one chain of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context {
    /// An index into [`Tree::contexts`].
    pub parent: Option<u32>,
    pub function: FunctionId,
    /// The instruction in the parent that made the calls, if the producer tells them apart.
    pub call_site: Option<SiteId>,
    pub calls: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SiteCosts {
    pub sites: Vec<SiteId>,
    pub costs: Costs,
}

impl SiteCosts {
    pub fn iter(&self) -> impl Iterator<Item = (SiteId, &[u64])> {
        self.sites.iter().enumerate().map(|(row, &site)| (site, &self.costs[row]))
    }
}
