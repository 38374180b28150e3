//! The system's steady clock: `now()` in ticks, of which there are `frequency()` in a second.
#![allow(unsafe_code)]

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod other;

pub use other::*;
