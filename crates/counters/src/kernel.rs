//! The seam: all that counting asks of the kernel.

use rustix::io::Errno;
use rustix::process::Pid;

pub trait Kernel {
    /// The counter starts disabled, unless it has a leader, which it follows.
    fn open(&self, request: &Request) -> Result<Box<dyn Counter>, Errno>;

    /// The text of a file, without surrounding white space.
    fn read(&self, path: &str) -> Result<String, Errno>;

    /// The names in a directory, in order.
    fn list(&self, directory: &str) -> Result<Vec<String>, Errno>;
}

pub trait Counter {
    /// What a [`Request`] calls this counter as its leader.
    fn id(&self) -> i32;

    /// `None` if the counter is pinned and lost its place.
    fn read(&self) -> Option<Reading>;

    fn set_enabled(&self, enabled: bool);
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    pub attr: Attr,
    pub place: Place,
    pub leader: Option<i32>,
    /// Count the threads and processes that the task makes from now on.
    pub inherit: bool,
    pub enable_on_exec: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Place {
    #[default]
    ThisThread,
    Thread(Pid),
    Cpu(u32),
}

/// The part of `perf_event_attr` that says what to count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attr {
    pub kind: u32,
    pub config: [u64; 4],
    pub breakpoint_type: u32,
    /// `None` if the user did not choose, which means all that are allowed.
    pub levels: Option<Levels>,
    pub exclude_idle: bool,
    pub exclude_host: bool,
    pub exclude_guest: bool,
    pub pinned: bool,
    pub exclusive: bool,
    pub precision: u8,
}

impl Attr {
    pub fn new(kind: u32, config: u64) -> Self {
        Self { kind, config: [config, 0, 0, 0], ..Self::default() }
    }

    pub fn at(self, levels: Levels) -> Self {
        Self { levels: Some(levels), ..self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Levels {
    pub user: bool,
    pub kernel: bool,
    pub hypervisor: bool,
}

impl Levels {
    pub const ALL: Self = Self { user: true, kernel: true, hypervisor: true };
    pub const USER: Self = Self { user: true, kernel: false, hypervisor: false };
    pub const KERNEL: Self = Self { user: false, kernel: true, hypervisor: false };
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    pub value: u64,
    pub enabled_ns: u64,
    /// The part of `enabled_ns` for which it had a hardware counter.
    pub running_ns: u64,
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
