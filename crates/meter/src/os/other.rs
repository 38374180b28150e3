//! Whatever the standard library holds best.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub const NAME: &str = "std::time::Instant";

pub fn now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

pub fn frequency() -> u64 {
    Duration::from_secs(1).as_nanos() as u64
}
