//! The C library's clocks, each in its own unit, and the CPUs that a thread runs on.
#![allow(unsafe_code)]

use abacist_meter::clock::nanoseconds;
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use std::{mem, ptr};

/// 0 if the kernel has no such clock.
pub fn resolution_ns(clock: libc::clockid_t) -> u64 {
    // SAFETY: the call writes only the `timespec`.
    nanoseconds(|time| unsafe { libc::clock_getres(clock, time) })
}

/// Enters the kernel, where the C library would ask the vDSO.
pub fn monotonic_by_syscall() -> u64 {
    // SAFETY: the call writes only the `timespec`.
    nanoseconds(|time| unsafe { libc::syscall(libc::SYS_clock_gettime, libc::CLOCK_MONOTONIC, ptr::from_mut(time)) })
}

pub fn gettimeofday() -> u64 {
    let mut time = libc::timeval { tv_sec: 0, tv_usec: 0 };
    // SAFETY: the call writes only `time`.
    unsafe { libc::gettimeofday(&mut time, ptr::null_mut()) };
    microseconds(time)
}

pub fn time() -> u64 {
    // SAFETY: given no pointer, it writes nothing.
    unsafe { libc::time(ptr::null_mut()) as u64 }
}

pub fn clock() -> u64 {
    // SAFETY: this is its signature in ISO C, and it touches no memory of ours.
    unsafe extern "C" {
        safe fn clock() -> libc::clock_t;
    }
    clock() as u64
}

pub fn getrusage() -> u64 {
    // SAFETY: `rusage` holds only integers, and the call writes only that.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    microseconds(usage.ru_utime) + microseconds(usage.ru_stime)
}

pub fn times() -> u64 {
    let mut times = libc::tms { tms_utime: 0, tms_stime: 0, tms_cutime: 0, tms_cstime: 0 };
    // SAFETY: the call writes only `times`.
    unsafe { libc::times(&mut times) };
    (times.tms_utime + times.tms_stime) as u64
}

fn microseconds(time: libc::timeval) -> u64 {
    time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64
}

/// The CPUs that this thread may run on, starting with the one that it is on.
pub fn allowed_cpus() -> Vec<usize> {
    let (allowed, current) = (sched_getaffinity(None).unwrap_or_default(), sched_getcpu());
    let mut cpus: Vec<usize> = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect();
    cpus.sort_by_key(|&cpu| cpu != current);
    cpus
}

/// Keeps this thread on one of [`allowed_cpus`], and says whether it could.
pub fn pin(cpu: usize) -> bool {
    let mut only = CpuSet::new();
    only.set(cpu);
    sched_setaffinity(None, &only).is_ok()
}
