//! Says what code is: its function, source line and inlined frames. A missing, changed or damaged file costs names,
//! never a count.
//!
//! [`Symbols`] divides a [`Module`] into functions, and reads no DWARF, so it is quick. A [`Cataloguer`] enters
//! functions and instructions into a recording, and adds lines and source text at the end. All that is
//! particular to a processor is in `arch`.

mod arch;
mod cataloguer;
mod compressed;
mod debug_file;
mod dwarf;
pub mod elf;
mod frames;
mod functions;
pub mod go;
mod layout;
mod lines;
mod module;
mod name;
mod perf_map;
mod plt;
mod source;

pub use cataloguer::{Cataloguer, ObjectKey, SourceText};
pub use debug_file::find as find_debug_file;
pub use functions::{FunctionIndex, JIT, Symbols};
pub use module::{FileIdentity, Module};
pub use name::Name;
