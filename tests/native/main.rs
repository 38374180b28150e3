//! End-to-end tests of the commands that run a program natively. GNU time and perf are the oracles.

mod aarch64;
mod clocks;
mod doctor;
mod harness;
mod meter;
mod sample;
mod shipping;
mod stat;
mod time;
mod verify;
