//! What the engine and the supervisor share.
//!
//! Every result lives in the *store*, one sparse memory file that the supervisor owns, so no way of
//! ending a program has anything to flush. [`store`] gives its layout and [`record`] its journals' contents.
//!
//! The supervisor starts a program by executing the engine, with the program's environment, as
//! `abacist-engine BUILD STORE_FD PATH ARGV0 [ARGS…]`, where `BUILD` is [`BUILD`] in decimal.
#![no_std]

mod address;
pub mod memory;
pub mod record;
pub mod steps;
pub mod store;
pub mod trace;
pub mod transitions;

pub use address::{CacheAddress, FileOffset, GuestAddress};

/// Exit status for abacist's own errors.
pub const EXIT_OWN_ERROR: u8 = 125;
/// Exit status for a program that exists but cannot be executed.
pub const EXIT_NOT_EXECUTABLE: u8 = 126;
/// Exit status for a program that does not exist.
pub const EXIT_NOT_FOUND: u8 = 127;

/// Differs between builds whose engine and supervisor would misread each other.
pub const BUILD: u64 = {
    let version = fnv(0xcbf2_9ce4_8422_2325, env!("CARGO_PKG_VERSION").as_bytes());
    let version = fnv(version, include_bytes!("memory.rs"));
    let events = fnv(fnv(version, include_bytes!("steps.rs")), include_bytes!("transitions.rs"));
    fnv(fnv(fnv(events, include_bytes!("store.rs")), include_bytes!("record.rs")), include_bytes!("trace.rs"))
};

const fn fnv(mut hash: u64, mut bytes: &[u8]) -> u64 {
    while let [first, rest @ ..] = bytes {
        hash = (hash ^ *first as u64).wrapping_mul(0x100_0000_01b3);
        bytes = rest;
    }
    hash
}
