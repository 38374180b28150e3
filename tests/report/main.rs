//! `report` and `gprof`, run as a user runs them, on recordings whose figures follow from arithmetic.

mod bad_input;
#[cfg(target_arch = "x86_64")]
mod counted;
mod figures;
mod fixtures;
mod gprof;
mod page;
mod readers;
mod views;
