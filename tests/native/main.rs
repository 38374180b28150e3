//! End-to-end tests of the commands that run a program natively. GNU time and perf are the oracles.

mod harness;
mod stat;
mod time;
