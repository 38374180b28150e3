//! The figures of each function, from the tree for the metrics that it holds and from instructions for the rest.

use super::{CallGraph, Profile};
use crate::Result;
use abacist_recording::{Costs, FunctionId, Id, Role};
use std::cmp::Reverse;

pub struct FunctionRow {
    pub function: FunctionId,
    /// `None` if they were not counted.
    pub calls: Option<u64>,
    /// For the leading metrics that are known.
    pub own: Vec<u64>,
    /// For the metrics that the tree holds.
    pub inclusive: Vec<u64>,
}

impl Profile<'_> {
    pub fn graph(&self) -> CallGraph {
        CallGraph::new(self.any_tree(), self.catalog)
    }

    /// The chosen functions that ran, by falling own cost in the shown metric, which every row has.
    pub fn function_rows(&self, graph: &CallGraph) -> Result<Vec<FunctionRow>> {
        let in_tree = self.recording.schema.tree_metrics;
        let by_sites = match (in_tree < self.metrics().len()).then(|| self.own_costs_by_sites()) {
            Some(Err(missing)) if self.metric >= in_tree => return Err(missing),
            known => known.and_then(Result::ok),
        };
        let rows = self.catalog.functions.iter().filter(|&(id, _)| self.is_chosen(id)).filter_map(|(id, function)| {
            let beyond_tree = by_sites.as_ref().map_or(&[][..], |costs| &costs[id.index()][in_tree..]);
            let own = [&graph.own[id.index()], beyond_tree].concat();
            let ran = own.iter().any(|&cost| cost > 0) || (graph.is_present[id] && function.role != Role::Elided);
            let calls = self.counts_calls().then_some(graph.calls[id]);
            ran.then(|| FunctionRow { function: id, calls, own, inclusive: graph.inclusive[id.index()].into() })
        });
        let mut rows: Vec<FunctionRow> = rows.collect();
        rows.sort_by_key(|row| {
            let costs = (row.own[self.metric], row.inclusive.get(self.metric).copied());
            (Reverse(costs), self.name(row.function), self.object_path(row.function))
        });
        Ok(rows)
    }

    fn own_costs_by_sites(&self) -> Result<Costs> {
        let mut own = Costs::zeroed(self.catalog.functions.len(), self.metrics().len());
        for (site, costs) in self.site_tables()?.into_iter().flat_map(|table| table.iter()) {
            own.add(self.catalog.sites[site].function.index(), costs);
        }
        Ok(own)
    }
}
