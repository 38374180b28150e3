//! Functions and the calls between them. Under recursion a cost counts once, however often a function is on its stack.

use super::CallTree;
use abacist_recording::{Catalog, Costs, FunctionId, Id, SiteId, Table};
use foldhash::HashMap;

pub struct CallGraph {
    /// Recursive ones included.
    pub calls: Table<FunctionId, u64>,
    pub is_present: Table<FunctionId, bool>,
    /// By function.
    pub own: Costs,
    /// By function: the cost of the stacks that hold it.
    pub inclusive: Costs,
    pub arcs: Vec<Arc>,
    /// By arc: the cost of the stacks that hold it.
    pub through: Costs,
    /// By arc: the same, for the calls that did not find the callee on the stack. These sum to its inclusive cost.
    pub entering: Costs,
    /// By arc: the part of `entering` that is the callee's own.
    pub entering_own: Costs,
}

#[derive(Clone, Copy)]
pub struct Arc {
    pub caller: FunctionId,
    pub callee: FunctionId,
    pub call_site: Option<SiteId>,
    pub calls: u64,
}

impl CallGraph {
    pub fn new(tree: &CallTree, catalog: &Catalog) -> Self {
        let by_function = Costs::zeroed(catalog.functions.len(), tree.own.width());
        let by_arc = Costs::zeroed(0, tree.own.width());
        let mut graph = Self {
            calls: catalog.functions.map(|_| 0),
            is_present: catalog.functions.map(|_| false),
            own: by_function.clone(),
            inclusive: by_function,
            arcs: Vec::new(),
            through: by_arc.clone(),
            entering: by_arc.clone(),
            entering_own: by_arc,
        };
        let mut arc_indexes = HashMap::default();
        // The path to the current node, how often each function and arc is on it, and how each function first got on.
        let mut path: Vec<(FunctionId, Option<usize>)> = Vec::new();
        let mut open_functions = catalog.functions.map(|_| 0u32);
        let mut open_arcs: Vec<u32> = Vec::new();
        let mut entered_by = catalog.functions.map(|_| None);
        for (index, node) in tree.nodes.iter().enumerate() {
            let Some(callee) = node.function else { continue };
            for (function, arc) in path.drain(node.depth as usize..) {
                open_functions[function] -= 1;
                arc.inspect(|&arc| open_arcs[arc] -= 1);
            }
            let (own, inclusive) = (&tree.own[index], &tree.inclusive[index]);
            let arc = path.last().map(|&(caller, _)| {
                let arc = *arc_indexes.entry((caller, callee, node.call_site)).or_insert_with(|| {
                    open_arcs.push(0);
                    graph.add_arc(Arc { caller, callee, call_site: node.call_site, calls: 0 })
                });
                graph.arcs[arc].calls += node.calls;
                if open_arcs[arc] == 0 {
                    graph.through.add(arc, inclusive);
                }
                open_arcs[arc] += 1;
                arc
            });
            if open_functions[callee] == 0 {
                entered_by[callee] = arc;
                graph.inclusive.add(callee.index(), inclusive);
                arc.inspect(|&arc| graph.entering.add(arc, inclusive));
            }
            open_functions[callee] += 1;
            path.push((callee, arc));
            graph.is_present[callee] = true;
            graph.calls[callee] += node.calls;
            graph.own.add(callee.index(), own);
            entered_by[callee].inspect(|&arc| graph.entering_own.add(arc, own));
        }
        graph
    }

    fn add_arc(&mut self, arc: Arc) -> usize {
        [&mut self.through, &mut self.entering, &mut self.entering_own].into_iter().for_each(Costs::push_zeros);
        self.arcs.push(arc);
        self.arcs.len() - 1
    }

    /// For each function, the indexes of the arcs that `end` gives it.
    pub fn arcs_by(&self, end: impl Fn(&Arc) -> FunctionId) -> Table<FunctionId, Vec<usize>> {
        let mut lists = self.calls.map(|_| Vec::new());
        self.arcs.iter().enumerate().for_each(|(index, arc)| lists[end(arc)].push(index));
        lists
    }

    /// The `most` functions with the largest inclusive cost, of those that `is_wanted`.
    pub fn largest(&self, metric: usize, most: usize, is_wanted: impl Fn(FunctionId) -> bool) -> Vec<FunctionId> {
        let present = self.is_present.iter().filter(|&(function, &is_present)| is_present && is_wanted(function));
        let mut functions: Vec<FunctionId> = present.map(|(function, _)| function).collect();
        functions.sort_by_key(|function| {
            (std::cmp::Reverse(self.inclusive[function.index()][metric]), self.own[function.index()][metric])
        });
        functions.truncate(most);
        functions
    }
}
