//! Works out every figure that a view shows. Nothing here recurses, since a tree may be a million calls deep.

mod annotation;
mod filter;
mod functions;
mod graph;
mod tree;

pub use annotation::{Section, SiteTotals, sections};
pub use filter::{Filter, matches_function};
pub use functions::FunctionRow;
pub use graph::{Arc, CallGraph};
pub use tree::{CallTree, Node};

use crate::{Error, Result};
use abacist_recording::{Catalog, FunctionId, Metric, Process, Recording, Role, Run, Table, Thread};
use std::cell::OnceCell;
use std::collections::BTreeMap;

/// What stands for the callees that a view leaves out.
pub const SMALLER_CALLS: &str = "[smaller calls]";

/// The part of a recording that a filter chose.
pub struct Profile<'a> {
    pub recording: &'a Recording,
    pub catalog: &'a Catalog,
    /// The one that views show, as an index into the schema's.
    pub metric: usize,
    pub threads: Vec<ChosenThread<'a>>,
    /// `None` if no filter names functions or objects.
    functions: Option<Table<FunctionId, bool>>,
    /// The filters, in words.
    narrowing: Vec<String>,
    tree: OnceCell<CallTree>,
}

#[derive(Clone, Copy)]
pub struct ChosenThread<'a> {
    pub run: &'a Run,
    pub process: &'a Process,
    pub thread: &'a Thread,
}

impl<'a> Profile<'a> {
    pub fn metrics(&self) -> &'a [Metric] {
        &self.recording.schema.metrics
    }

    pub fn shown_metric(&self) -> &'a Metric {
        &self.metrics()[self.metric]
    }

    pub fn counts_calls(&self) -> bool {
        self.recording.schema.counts_calls
    }

    /// Of the chosen threads, whatever functions were chosen.
    pub fn total(&self, metric: usize) -> u64 {
        self.threads.iter().map(|chosen| chosen.thread.totals[metric]).sum()
    }

    /// For each metric.
    pub fn totals_of(&self, threads: &[ChosenThread]) -> Vec<u64> {
        let mut totals = vec![0; self.metrics().len()];
        threads.iter().for_each(|chosen| add(&mut totals, &chosen.thread.totals));
        totals
    }

    /// They belong to whole runs, so there are none under a filter.
    pub fn tallies(&self) -> BTreeMap<&'a str, u64> {
        let mut sums = BTreeMap::new();
        for (name, count) in
            self.recording.runs.iter().flat_map(|run| &run.tallies).filter(|_| self.narrowing.is_empty())
        {
            *sums.entry(name.as_str()).or_default() += count;
        }
        sums
    }

    /// `cost` as a percentage of `total`.
    pub fn share(cost: u64, total: u64) -> f64 {
        100.0 * cost as f64 / total.max(1) as f64
    }

    pub fn is_chosen(&self, function: FunctionId) -> bool {
        self.functions.as_ref().is_none_or(|chosen| chosen[function])
    }

    pub fn narrows_functions(&self) -> bool {
        self.functions.is_some()
    }

    pub fn name(&self, function: FunctionId) -> &'a str {
        &self.catalog.functions[function].name
    }

    pub fn node_name(&self, node: &Node) -> &'a str {
        node.function.map_or(SMALLER_CALLS, |function| self.name(function))
    }

    pub fn object_path(&self, function: FunctionId) -> &'a str {
        &self.catalog.objects[self.catalog.functions[function].object].path
    }

    /// The chosen threads, by process.
    pub fn processes(&self) -> impl Iterator<Item = &[ChosenThread<'a>]> {
        self.threads.chunk_by(|a, b| std::ptr::eq(a.process, b.process))
    }

    /// The chosen threads, by run.
    pub fn runs(&self) -> impl Iterator<Item = &[ChosenThread<'a>]> {
        self.threads.chunk_by(|a, b| std::ptr::eq(a.run, b.run))
    }

    pub fn title(&self) -> String {
        let runs = &self.recording.runs;
        let command = crate::fit::command_line(&runs[0].command);
        if runs.len() == 1 { command } else { format!("{} runs, the first {command}", runs.len()) }
    }

    /// Fails unless the trees hold the shown metric.
    pub fn require_tree(&self) -> Result<()> {
        match self.recording.schema.tree_metrics {
            0 => Err(Error::NoTree),
            held if self.metric >= held => Err(Error::NotInTree(self.shown_metric().name.clone())),
            _ => Ok(()),
        }
    }

    /// The stacks of the chosen threads that pass through a chosen function, if the shown metric has any.
    pub fn tree(&self) -> Result<&CallTree> {
        self.require_tree().map(|()| self.any_tree())
    }

    /// Empty if the recording has no trees.
    pub fn any_tree(&self) -> &CallTree {
        self.tree.get_or_init(|| CallTree::merge(self, &self.threads, false))
    }

    /// All that a reader must know to trust the figures.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.narrowing.is_empty() {
            notes.push(format!("Showing only {}.", self.narrowing.join(", and ")));
        }
        notes.extend(self.note_on_merged_contexts());
        let mut seen = foldhash::HashSet::default();
        notes.extend(self.recording.runs.iter().flat_map(|run| &run.notes).filter(|note| seen.insert(*note)).cloned());
        notes
    }

    fn note_on_merged_contexts(&self) -> Option<String> {
        let is_mark = |function| self.catalog.functions[function].role == Role::Elided;
        let metric = if self.metric < self.recording.schema.tree_metrics { self.metric } else { 0 };
        let (mut mark, mut merged) = (None, 0);
        for tree in self.threads.iter().map(|chosen| &chosen.thread.tree) {
            for (index, context) in tree.contexts.iter().enumerate() {
                let parent = context.parent.map(|parent| tree.contexts[parent as usize].function);
                if let Some(parent) = parent.filter(|&parent| is_mark(parent)) {
                    (mark, merged) = (Some(parent), merged + tree.own[index][metric]);
                }
            }
        }
        Some(format!(
            "The call tree reached its size bound, so {:.1}% of the {} lie below {}. Totals, calls and own costs are \
             unaffected; inclusive costs and each caller's part may be too low.",
            Self::share(merged, self.total(metric)),
            self.metrics()[metric].name,
            self.name(mark?),
        ))
    }
}

pub fn add(sums: &mut [u64], costs: &[u64]) {
    sums.iter_mut().zip(costs).for_each(|(sum, cost)| *sum += cost);
}
