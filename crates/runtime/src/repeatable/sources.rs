//! Notes which sources of variation the run's system calls touch.

use crate::journal;
use crate::os::guest;
use crate::syscalls::{Call, path_argument};
use abacist_protocol::store::Source;
use alloc::ffi::CString;
use core::sync::atomic::Ordering::Relaxed;
use linux_raw_sys::general as k;

pub fn touch(source: Source) {
    journal::lock().shared().sources.fetch_or(source.bit(), Relaxed);
}

pub fn is_touched(source: Source) -> bool {
    journal::lock().shared().sources.load(Relaxed) & source.bit() != 0
}

/// Which argument is a path.
pub fn path_index(call: &Call) -> Option<usize> {
    match call.number {
        k::__NR_execve | k::__NR_chdir | k::__NR_lstat => Some(0),
        _ => path_argument(call).map(|(_, index)| index),
    }
}

/// Returns the call's path, if it has one.
pub fn note(call: &Call) -> Option<CString> {
    let path = path_index(call).and_then(|index| guest::read_path(call.pointer(index)).ok());
    path.as_ref().map_or_else(|| of_call(call), |path| of_path(path.to_bytes())).into_iter().for_each(touch);
    path
}

fn of_path(path: &[u8]) -> Option<Source> {
    let is_under = |directory: &str| path.starts_with(directory.as_bytes());
    if super::machine::lists_processors(path) {
        Some(Source::Processors)
    } else {
        (is_under("/proc/") || is_under("/sys/")).then_some(Source::System)
    }
}

fn of_call(call: &Call) -> Option<Source> {
    const INTERNET: [u64; 2] = [2, 10];
    Some(match call.number {
        k::__NR_clock_gettime | k::__NR_gettimeofday | k::__NR_time | k::__NR_times | k::__NR_getrusage => {
            Source::Clock
        }
        k::__NR_getrandom => Source::Random,
        k::__NR_getpid | k::__NR_getppid | k::__NR_gettid => Source::ProcessIds,
        k::__NR_sched_getaffinity | k::__NR_getcpu => Source::Processors,
        k::__NR_sysinfo | k::__NR_uname => Source::System,
        k::__NR_getcwd => Source::WorkingDirectory,
        k::__NR_getdents | k::__NR_getdents64 => Source::Listings,
        k::__NR_alarm | k::__NR_setitimer | k::__NR_timer_settime | k::__NR_timerfd_settime => Source::Timers,
        k::__NR_socket if INTERNET.contains(&call.arguments[0]) => Source::Network,
        _ => return None,
    })
}
