//! A process and its descendants, as `/proc` shows them. Any of them may end while it is being read.

use rustix::process::{Pid, Signal, kill_process};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

fn entries(process: u32, directory: &str) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(format!("/proc/{process}/{directory}")).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn members(root: u32) -> Vec<u32> {
    let lists: String = entries(root, "task").flat_map(|task| fs::read_to_string(task.join("children"))).collect();
    std::iter::once(root).chain(lists.split_whitespace().flat_map(str::parse).flat_map(members)).collect()
}

pub fn kill(root: u32) {
    for member in members(root).into_iter().filter_map(|member| Pid::from_raw(member as i32)) {
        let _ = kill_process(member, Signal::KILL);
    }
}

/// The sum of the live members' resident peaks, and the root's memory files, whose pages may be mapped nowhere.
/// Shared pages count more than once, so this errs on the high side.
pub fn memory_bytes(root: u32) -> u64 {
    let is_memory_file = |descriptor: &PathBuf| {
        fs::read_link(descriptor).is_ok_and(|target| target.to_string_lossy().starts_with("/memfd:"))
    };
    let files = entries(root, "fd").filter(is_memory_file).flat_map(fs::metadata).map(|file| file.blocks() * 512);
    members(root).into_iter().filter_map(resident_peak_bytes).chain(files).sum()
}

fn resident_peak_bytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    Some(kilobytes.trim().parse::<u64>().ok()? * 1024)
}
