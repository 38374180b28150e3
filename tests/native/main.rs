//! End-to-end tests of the commands that run a program natively. GNU time and perf are the oracles.

mod doctor;
mod harness;
mod sample;
mod stat;
mod time;
