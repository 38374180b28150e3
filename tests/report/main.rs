//! `report`, `diff` and `gprof`, run as a user runs them, on recordings whose figures follow from arithmetic.

mod bad_input;
#[cfg(target_arch = "x86_64")]
mod counted;
mod diff;
mod figures;
mod fixtures;
#[cfg(target_arch = "x86_64")]
mod gate;
mod gprof;
mod page;
mod readers;
mod views;
