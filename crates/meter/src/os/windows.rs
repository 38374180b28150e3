//! The performance counter. Neither call can fail.

pub const NAME: &str = "QueryPerformanceCounter";

// SAFETY: each writes one 64-bit integer, which a reference makes valid.
#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn QueryPerformanceCounter(count: &mut u64) -> i32;
    safe fn QueryPerformanceFrequency(frequency: &mut u64) -> i32;
}

#[inline(always)]
pub fn now() -> u64 {
    let mut count = 0;
    QueryPerformanceCounter(&mut count);
    count
}

pub fn frequency() -> u64 {
    let mut frequency = 0;
    QueryPerformanceFrequency(&mut frequency);
    frequency
}
