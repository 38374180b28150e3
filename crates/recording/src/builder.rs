//! Builds the recording of one run.
//!
//! The trees' size is bounded in two steps. Past half the limit, a new context hangs under a mark below its deepest
//! kept caller, so that caller's inclusive cost stays whole. Past the limit, it hangs under a mark at the root, which
//! takes one context for each function and thread. Either way each function's calls and own cost stay exact.

use crate::table::add_costs;
use crate::{
    CatalogBuilder, Context, Costs, FunctionId, Inconsistency, Process, Recording, Role, Run, Schema, SiteCosts,
    SiteId, Thread, Tree,
};
use foldhash::HashMap;

pub const DEFAULT_CONTEXT_LIMIT: usize = 1 << 20;
const ELIDED: &str = "[merged contexts]";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProcessId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadId(u32);

/// A context in one thread's tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ContextId(u32);

pub struct Builder {
    pub catalog: CatalogBuilder,
    /// For the exit status, conditions, tallies and notes. The builder fills in the rest.
    pub run: Run,
    schema: Schema,
    threads: Vec<ThreadDraft>,
    sites: SitesDraft,
    context_limit: usize,
    contexts: usize,
    elided: Option<FunctionId>,
}

struct ThreadDraft {
    process: ProcessId,
    thread: Thread,
    children: HashMap<(Option<u32>, FunctionId, Option<SiteId>), u32>,
    sites: SitesDraft,
}

#[derive(Default)]
struct SitesDraft {
    /// How many rows, from the first on, are in order. Most producers add no others, and those need no hashing.
    ordered: usize,
    other_rows: HashMap<SiteId, usize>,
    table: SiteCosts,
}

impl SitesDraft {
    fn new(metrics: usize) -> Self {
        Self { table: SiteCosts { sites: Vec::new(), costs: Costs::zeroed(0, metrics) }, ..Self::default() }
    }

    fn charge(&mut self, site: SiteId, costs: &[u64]) {
        let sites = &mut self.table.sites;
        let row = if self.ordered == sites.len() && sites.last().is_none_or(|&last| last < site) {
            self.ordered += 1;
            sites.len()
        } else {
            let found = sites[..self.ordered].binary_search(&site);
            found.unwrap_or_else(|_| *self.other_rows.entry(site).or_insert(sites.len()))
        };
        if row == sites.len() {
            sites.push(site);
            self.table.costs.push_zeros();
        }
        self.table.costs.add(row, costs);
    }
}

/// Wherever `costs` are taken, they are in the order of the schema's metrics, and missing ones are 0.
impl Builder {
    pub fn new(schema: Schema, run: Run) -> Self {
        Self {
            catalog: CatalogBuilder::default(),
            run,
            sites: SitesDraft::new(schema.metrics.len()),
            schema,
            threads: Vec::new(),
            context_limit: DEFAULT_CONTEXT_LIMIT,
            contexts: 0,
            elided: None,
        }
    }

    /// For all threads together.
    pub fn set_context_limit(&mut self, contexts: usize) {
        self.context_limit = contexts;
    }

    pub fn process(&mut self, pid: u64, command: Vec<String>) -> ProcessId {
        self.run.processes.push(Process { pid, command, threads: Vec::new() });
        ProcessId(self.run.processes.len() as u32 - 1)
    }

    pub fn thread(&mut self, process: ProcessId, tid: u64) -> ThreadId {
        let tree = Tree { contexts: Vec::new(), own: Costs::zeroed(0, self.schema.tree_metrics) };
        let thread = Thread { tid, totals: vec![0; self.schema.metrics.len()], tree, ..Thread::default() };
        let sites = SitesDraft::new(self.schema.metrics.len());
        self.threads.push(ThreadDraft { process, thread, children: HashMap::default(), sites });
        ThreadId(self.threads.len() as u32 - 1)
    }

    pub fn name_thread(&mut self, thread: ThreadId, name: String) {
        self.draft(thread).thread.name = name;
    }

    /// The context of `function` when `parent` calls it; a root if there is no parent.
    pub fn context(
        &mut self,
        thread: ThreadId,
        parent: Option<ContextId>,
        function: FunctionId,
        call_site: Option<SiteId>,
    ) -> ContextId {
        let parent = parent.map(|parent| parent.0);
        if let Some(&known) = self.draft(thread).children.get(&(parent, function, call_site)) {
            return ContextId(known);
        }
        if self.contexts < self.context_limit / 2 {
            return ContextId(self.child(thread, parent, function, call_site));
        }
        let elided = self.elided();
        let has_room = self.contexts < self.context_limit;
        let draft = self.draft(thread);
        let contexts = &draft.thread.tree.contexts;
        let mark_above = parent.and_then(|parent| contexts[parent as usize].parent).map(|up| &contexts[up as usize]);
        let kept_caller = mark_above.filter(|mark| mark.function == elided).map_or(parent, |mark| mark.parent);
        let mark = draft.children.get(&(kept_caller, elided, None));
        if let Some(&known) = mark.and_then(|&mark| draft.children.get(&(Some(mark), function, None))) {
            return ContextId(known);
        }
        let mark = self.child(thread, kept_caller.filter(|_| has_room), elided, None);
        ContextId(self.child(thread, Some(mark), function, None))
    }

    /// For a producer that bounds its trees itself: the mark under which functions that ran below `parent` hang.
    pub fn mark(&mut self, thread: ThreadId, parent: Option<ContextId>) -> ContextId {
        let elided = self.elided();
        ContextId(self.child(thread, parent.map(|parent| parent.0), elided, None))
    }

    fn elided(&mut self) -> FunctionId {
        *self.elided.get_or_insert_with(|| self.catalog.pseudo_function(ELIDED, Role::Elided))
    }

    /// The context of a whole stack, outermost function first. `None` if it is empty.
    pub fn stack(&mut self, thread: ThreadId, functions: impl IntoIterator<Item = FunctionId>) -> Option<ContextId> {
        functions.into_iter().fold(None, |parent, function| Some(self.context(thread, parent, function, None)))
    }

    /// Adds to a context's calls and own cost, and so to its thread's totals.
    pub fn charge_context(&mut self, thread: ThreadId, context: ContextId, calls: u64, costs: &[u64]) {
        let Thread { tree, totals, .. } = &mut self.draft(thread).thread;
        let sum = &mut tree.contexts[context.0 as usize].calls;
        *sum = sum.saturating_add(calls);
        tree.own.add(context.0 as usize, costs);
        add_costs(&mut totals[..tree.own.width()], costs);
    }

    /// Adds to a thread's totals of the metrics that its tree does not hold. The other `costs` are passed over.
    pub fn charge_thread(&mut self, thread: ThreadId, costs: &[u64]) {
        let Thread { tree, totals, .. } = &mut self.draft(thread).thread;
        add_costs(&mut totals[tree.own.width()..], costs.get(tree.own.width()..).unwrap_or_default());
    }

    /// Says which instruction bore costs that were also charged to a context or a thread: for all of them, or none.
    pub fn charge_site(&mut self, thread: Option<ThreadId>, site: SiteId, costs: &[u64]) {
        match thread {
            Some(thread) => self.draft(thread).sites.charge(site, costs),
            None => self.sites.charge(site, costs),
        }
    }

    pub fn finish(mut self) -> Result<Recording, Inconsistency> {
        for ThreadDraft { process, thread, sites, .. } in self.threads {
            self.run.processes[process.0 as usize].threads.push(Thread { sites: sites.table, ..thread });
        }
        self.run.sites = self.sites.table;
        Recording::checked(self.schema, self.catalog.finish(), vec![self.run])
    }

    fn draft(&mut self, thread: ThreadId) -> &mut ThreadDraft {
        &mut self.threads[thread.0 as usize]
    }

    fn child(&mut self, thread: ThreadId, parent: Option<u32>, function: FunctionId, call_site: Option<SiteId>) -> u32 {
        let ThreadDraft { children, thread: Thread { tree, .. }, .. } = &mut self.threads[thread.0 as usize];
        *children.entry((parent, function, call_site)).or_insert_with(|| {
            self.contexts += 1;
            tree.contexts.push(Context { parent, function, call_site, calls: 0 });
            tree.own.push_zeros();
            tree.contexts.len() as u32 - 1
        })
    }
}
