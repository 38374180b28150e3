//! A machine with one processor, and the files that describe it. Threads still run wherever the kernel puts them.

use super::clock::{FIRST_DATE, FIRST_UPTIME, SECOND};
use crate::os::file::File;
use crate::os::{Errno, guest};
use crate::space;
use crate::syscalls::{Call, Outcome};
use alloc::{format, string::String};
use core::ffi::CStr;
use linux_raw_sys::general as k;

const CPUINFO: &[u8] = b"/proc/cpuinfo";
const STATISTICS: &[u8] = b"/proc/stat";

pub fn get_affinity(call: &Call) -> Outcome {
    let len = call.arguments[1] as u32;
    if len == 0 || !len.is_multiple_of(8) {
        return Err(Errno::EINVAL.into());
    }
    space::write_guest(call.pointer(2), &1u64.to_le_bytes())?;
    Ok(8)
}

pub fn set_affinity(call: &Call) -> Outcome {
    let has_first = call.arguments[1] as u32 > 0 && guest::read::<u8>(call.pointer(2))? & 1 != 0;
    if has_first { Ok(0) } else { Err(Errno::EINVAL.into()) }
}

pub fn lists_processors(path: &[u8]) -> bool {
    matches!(path, CPUINFO | STATISTICS)
        || matches!(path.strip_prefix(b"/sys/devices/system/cpu/"), Some(b"online" | b"possible" | b"present"))
}

fn statistics() -> String {
    let (times, boot) = (" 0".repeat(10), (FIRST_DATE - FIRST_UPTIME) / SECOND);
    format!("cpu {times}\ncpu0{times}\nintr 0\nctxt 0\nbtime {boot}\nprocesses 1\nprocs_running 1\nprocs_blocked 0\n")
}

/// A descriptor of a stand-in, if the file is one that lists the processors or the guest's memory.
pub fn open(call: &Call, path: Option<&CStr>) -> Option<u64> {
    let flags = call.arguments[if call.number == k::__NR_open { 1 } else { 2 }] as u32;
    let contents = match path.filter(|_| flags & (k::O_ACCMODE | k::O_DIRECTORY) == k::O_RDONLY)?.to_bytes() {
        b"/proc/self/maps" => super::addresses::memory_map()?,
        CPUINFO => space::lock().processor.pose?.cpuinfo().into(),
        STATISTICS => statistics().into(),
        path if lists_processors(path) => b"0\n".into(),
        _ => return None,
    };
    let file = File::with_contents(c"repeatable", &contents).ok()?.keep();
    file.set_close_on_exec(flags & k::O_CLOEXEC != 0);
    Some(file.argument())
}
