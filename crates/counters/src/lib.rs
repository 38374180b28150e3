//! The kernel's performance counters: event names, counting and sampling.
//!
//! [`Catalog`] turns perf's event syntax into [`Group`]s, and [`CounterSet`] opens and reads them. Both reach the
//! machine only through [`Kernel`], so [`fake::Machine`] can stand in for any hardware. All unsafe code is in `os`.

mod denial;
mod event;
pub mod fake;
mod kernel;
mod os;
mod processor;
mod set;
#[cfg(test)]
mod tests;

pub use abacist_meter::perf::{Attr, Count, Counter, Levels, Place, Quality, Reading, Request};
pub use denial::{Access, Obstacle, check_access, check_hardware, explain_failure};
pub use event::{Catalog, Event, EventError, Group, Meaning, find_tracepoints};
pub use kernel::{Kernel, online_cpus, parse_cpu_list};
pub use os::{Linux, Sampler, Sampling};
pub use processor::{Design, Processor};
pub use set::{CounterSet, Lapse, OpenError, Scope, Snapshot};
