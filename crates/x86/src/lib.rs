//! What abacist knows about x86-64 instructions. Pure and safe: bytes in, bytes and tables out.
//!
//! [`Translator`] turns a stretch of guest code into a [`Region`]: a copy that counts its blocks, keeps control
//! inside the code cache, and can be mapped back to the guest's own state wherever a signal stops it.
#![no_std]

extern crate alloc;

pub mod addresses;
mod assembler;
pub mod bare;
mod branches;
pub mod chain;
mod check;
pub mod classify;
mod counter;
pub mod cpu;
pub mod cpuid;
pub mod describe;
pub mod effects;
pub mod events;
pub mod memory;
mod operands;
pub mod pretence;
pub mod region;
mod scan;
pub mod scope;
mod segment;
pub mod slots;
pub mod state_map;
mod steps;
pub mod tally;
pub mod transitions;
mod translate;
pub mod xed;

pub use assembler::Host;
pub use branches::{STUB_LEN, exit_stub};
pub use region::Region;
pub use scan::MAX_INSTRUCTIONS;
pub use translate::{Existing, MAX_CODE, MAX_SOURCE, Request, Translator, Untranslatable};
