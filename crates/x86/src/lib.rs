//! What abacist knows about x86-64 instructions. Pure and safe: bytes in, bytes and tables out.
#![no_std]

extern crate alloc;

pub mod classify;
