//! Starts a program as the kernel would. One engine [inspects](inspect) it and makes a [`Handoff`]; the next, which
//! an exec has put in its place, [loads](load) it.

mod arguments;
mod elf;
mod handoff;
mod inspect;
mod load;
mod script;

pub use arguments::Arguments;
pub use handoff::{Handoff, Received};
pub use inspect::{Refusal, Target, inspect};
pub use load::{auxiliary_vector, engine_entry, load, load_engine};
