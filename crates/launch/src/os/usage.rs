//! Waits for a child and learns what it used.

use rustix::process::Pid;
use rustix::time::{ClockId, clock_gettime};
use std::{io, mem, time::Duration};

/// The fields of `rusage` that Linux fills in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub user: Duration,
    pub system: Duration,
    /// Of the largest single process.
    pub max_resident_kib: u64,
    pub minor_faults: u64,
    pub major_faults: u64,
    /// In units of 512 bytes.
    pub blocks_read: u64,
    pub blocks_written: u64,
    pub voluntary_switches: u64,
    pub involuntary_switches: u64,
}

/// Of the calling thread.
pub fn own_cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// The child's wait status, if it has stopped or ended.
pub fn poll_child(child: Pid) -> io::Result<Option<(i32, Usage)>> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, so all zeros is a value of it. Both outputs outlive the call.
    let (changed, raw) = unsafe {
        let mut raw: libc::rusage = mem::zeroed();
        (libc::wait4(child.as_raw_pid(), &mut status, libc::WNOHANG | libc::WUNTRACED, &mut raw), raw)
    };
    if changed < 0 {
        return Err(io::Error::last_os_error());
    }
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let usage = Usage {
        user: duration(raw.ru_utime),
        system: duration(raw.ru_stime),
        max_resident_kib: raw.ru_maxrss as u64,
        minor_faults: raw.ru_minflt as u64,
        major_faults: raw.ru_majflt as u64,
        blocks_read: raw.ru_inblock as u64,
        blocks_written: raw.ru_oublock as u64,
        voluntary_switches: raw.ru_nvcsw as u64,
        involuntary_switches: raw.ru_nivcsw as u64,
    };
    Ok((changed > 0).then_some((status, usage)))
}
