//! Linux's counters, beneath [`Meter`](crate::Meter) and abacist's commands alike.

mod count;
mod os;
mod request;
pub(crate) mod thread;

pub use count::{Count, Quality};
pub use os::{encode, open, open_encoded};
pub use request::{Attr, Counter, Levels, Place, Reading, Request};

/// Where the kernel describes its PMUs.
pub const DEVICES: &str = "/sys/bus/event_source/devices";
