//! Safe wrappers for what neither `std` nor rustix offers. This crate has no other unsafe code.
#![allow(unsafe_code)]

mod child;
mod inheritance;
mod shed;
mod signals;
mod usage;

pub use child::{Child, Manner, fork_and_exec};
pub use inheritance::{inherited_file, raise_file_limit, was_closed};
pub use signals::{Received, Signal, SignalSet};
pub use usage::{Usage, own_cpu_time, poll_child};
