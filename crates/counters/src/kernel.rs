//! The seam: all that counting asks of the kernel.

use crate::{Counter, Request};
use rustix::io::Errno;

pub trait Kernel {
    /// The counter starts disabled, unless it has a leader, which it follows.
    fn open(&self, request: &Request) -> Result<Box<dyn Counter>, Errno>;

    /// The text of a file, without surrounding white space.
    fn read(&self, path: &str) -> Result<String, Errno>;

    /// The names in a directory, in order.
    fn list(&self, directory: &str) -> Result<Vec<String>, Errno>;
}

pub fn online_cpus(kernel: &dyn Kernel) -> Vec<u32> {
    let listed = kernel.read("/sys/devices/system/cpu/online").ok().and_then(|list| parse_cpu_list(&list));
    listed.unwrap_or_else(|| (0..std::thread::available_parallelism().map_or(1, usize::from) as u32).collect())
}

/// A list such as `0-3,8`, in order and without repeats.
pub fn parse_cpu_list(list: &str) -> Option<Vec<u32>> {
    let mut cpus = std::collections::BTreeSet::new();
    for range in list.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (u16, u16) = (first.parse().ok()?, last.parse().ok()?);
        (first <= last).then(|| cpus.extend(u32::from(first)..=u32::from(last)))?;
    }
    Some(cpus.into_iter().collect())
}
