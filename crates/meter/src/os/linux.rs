//! The clocks of `clock_gettime`.

const NS_PER_SECOND: u64 = 1_000_000_000;

pub const NAME: &str = "CLOCK_MONOTONIC_RAW";

#[inline(always)]
pub fn now() -> u64 {
    read(libc::CLOCK_MONOTONIC_RAW)
}

pub fn frequency() -> u64 {
    NS_PER_SECOND
}

/// In nanoseconds, and 0 if the kernel has no such clock.
#[inline(always)]
pub fn read(clock: libc::clockid_t) -> u64 {
    // SAFETY: the call writes only the `timespec`.
    nanoseconds(|time| unsafe { libc::clock_gettime(clock, time) })
}

/// What `fill` writes to a `timespec` that starts at zero.
#[inline(always)]
pub fn nanoseconds<T>(fill: impl FnOnce(&mut libc::timespec) -> T) -> u64 {
    // SAFETY: it holds only integers.
    let mut time: libc::timespec = unsafe { std::mem::zeroed() };
    fill(&mut time);
    (time.tv_sec as u64).wrapping_mul(NS_PER_SECOND).wrapping_add(time.tv_nsec as u64)
}
