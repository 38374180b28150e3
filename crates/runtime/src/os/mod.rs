//! What a C library and `std` would provide, and the assembly that joins translated code to Rust.
//!
//! All of the runtime's `unsafe` is here.
#![allow(unsafe_code)]

pub mod code;
pub mod departure;
pub mod file;
pub mod filter;
pub mod freestanding;
pub mod gate;
pub mod guest;
pub mod heap;
pub mod lock;
pub mod memory;
pub mod miss;
pub mod registers;
pub mod ring;
pub mod signal;
pub mod start;
pub mod switch;
pub mod sys;
pub mod thread_block;

pub use sys::Errno;

pub const PAGE: u64 = 4096;

pub const fn page_down(address: u64) -> u64 {
    address & !(PAGE - 1)
}

pub const fn page_up(address: u64) -> u64 {
    page_down(address.saturating_add(PAGE - 1))
}

pub fn time_stamp() -> u64 {
    // SAFETY: it only reads a register.
    unsafe { core::arch::x86_64::_rdtsc() }
}

pub fn has_protection_keys() -> bool {
    const ENABLED: u32 = 1 << 4;
    core::arch::x86_64::__cpuid_count(7, 0).ecx & ENABLED != 0
}

/// The address of a label in this module's assembly.
macro_rules! label {
    ($name:ident) => {{
        unsafe extern "C" {
            static $name: u8;
        }
        &raw const $name as u64
    }};
}
use label;
