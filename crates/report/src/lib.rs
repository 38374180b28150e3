//! `abacist report`: every view and export of recordings.
//!
//! `analysis` narrows a recording to a [`Profile`] and works out all figures. `terminal`, `export`, `page` and [`gprof`]
//! only lay them out. All that is particular to a processor is in `arch`.

mod analysis;
mod arch;
mod command;
mod destinations;
mod error;
mod export;
pub mod fit;
mod footprint;
mod format;
pub mod gprof;
pub mod mix;
mod models;
mod page;
mod terminal;

pub use analysis::{ChosenThread, Filter, Profile, matches_function};
pub use arch::Syntax;
pub use command::{DEFAULT_RECORDING, load, prepare_output, report};
pub use destinations::{Destinations, RecordingOptions, SourceOption};
pub use error::{Error, Result};
pub use export::{FlameGraph, Frame, callgrind as valgrind, escape_markup};
pub use format::{Format, Layout, Rendered, render};
pub use models::MODEL_METRICS;
