//! The engine: the part of abacist that lives inside the measured process, the *guest*.
//!
//! It loads the guest ([`program`]), translates its code on demand into a [`cache`], and stands between it and the
//! kernel for [`syscalls`] and [`signals`]. It has no C library and no threads of its own, and leaves FS alone.
//!
//! Locks are taken in this order: the [`space`], signal actions, the [`journal`], the heap.
#![cfg(target_arch = "x86_64")]
#![no_std]

extern crate alloc;

mod boot;
mod cache;
mod descriptors;
mod dispatch;
mod fatal;
mod journal;
mod launcher;
mod layout;
mod os;
mod processor;
mod program;
mod repeatable;
mod scope;
mod services;
mod sharing;
mod signals;
mod space;
mod steps;
mod syscalls;
mod thread;
mod trace;
mod transitions;

pub use fatal::panicked;
