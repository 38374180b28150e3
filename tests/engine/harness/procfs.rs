//! What `/proc` says about a process.

use rustix::process::Pid;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

fn directory(process: Pid) -> PathBuf {
    Path::new("/proc").join(process.as_raw_pid().to_string())
}

pub fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.trim().parse().ok()?)
}

/// The first word of a field.
fn status(process: Pid, field: &str) -> Option<String> {
    let status = fs::read_to_string(directory(process).join("status")).ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    value.split_whitespace().next().map(String::from)
}

pub fn is_stopped(process: Pid) -> bool {
    status(process, "State").is_some_and(|state| state == "T")
}

pub fn session_members(leader: Pid) -> Vec<Pid> {
    let all = fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| parse_pid(entry.file_name().to_str()?));
    all.filter(|&process| status(process, "NSsid").and_then(|id| parse_pid(&id)) == Some(leader)).collect()
}

/// Resident memory that no file on disk backs, with page tables.
pub fn own_memory_bytes(process: Pid) -> u64 {
    let kilobytes = |field| status(process, field).expect("the process has ended").parse::<u64>().unwrap();
    ["RssAnon", "RssShmem", "VmPTE"].map(kilobytes).iter().sum::<u64>() * 1024
}

/// The pages of the memory files that it has open, mapped or not.
pub fn memory_file_bytes(process: Pid) -> u64 {
    let descriptors = fs::read_dir(directory(process).join("fd")).unwrap().flatten().map(|entry| entry.path());
    let is_memory = |path: &PathBuf| fs::read_link(path).is_ok_and(|to| to.to_string_lossy().starts_with("/memfd:"));
    descriptors.filter(is_memory).flat_map(fs::metadata).map(|file| file.blocks() * 512).sum()
}
