//! A recording: what a run cost, where, and all that is needed to show it without the program.
//!
//! A producer feeds a [`Builder`]; [`Recording::write`] and [`Recording::read`] are the file; [`Sum`] joins several.
//! Each of them gives only recordings that hold together, so a view may index and add without checking:
//!
//! - every id is in range, and a context or position refers only to earlier ones;
//! - each metric's total fits in a `u64`, as does the total of calls;
//! - a thread's tree sums to the thread's totals, and a run's sites, if it has any, to the run's.

mod builder;
mod catalog;
mod check;
mod file;
pub mod footprint;
mod run;
mod schema;
mod sum;
mod table;

pub use builder::{Builder, ContextId, DEFAULT_CONTEXT_LIMIT, ProcessId, ThreadId};
pub use catalog::{
    Catalog, CatalogBuilder, Code, DEEPEST_INLINING, FileId, Function, FunctionId, Inlined, Object, ObjectId, Position,
    PositionId, Role, Site, SiteId, SourceFile,
};
pub use check::Inconsistency;
pub use file::{MAGIC, ReadError};
pub use run::{Context, Process, Run, SiteCosts, Thread, Tree};
pub use schema::{Kind, MOST_METRICS, Metric, Schema};
pub use sum::{Sum, SumError};
pub use table::{Costs, Id, Table};

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recording {
    pub schema: Schema,
    pub catalog: Catalog,
    /// One, unless recordings were summed.
    pub runs: Vec<Run>,
}

impl Recording {
    fn checked(schema: Schema, catalog: Catalog, runs: Vec<Run>) -> Result<Self, Inconsistency> {
        let recording = Self { schema, catalog, runs };
        check::check(&recording)?;
        Ok(recording)
    }

    pub fn threads(&self) -> impl Iterator<Item = &Thread> {
        self.runs.iter().flat_map(Run::threads)
    }

    /// `metric` indexes [`Schema::metrics`].
    pub fn total(&self, metric: usize) -> u64 {
        self.threads().map(|thread| thread.totals[metric]).sum()
    }
}
