//! What the kernel is asked to count, and what it answers.

use rustix::process::Pid;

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

impl Reading {
    pub fn since(self, earlier: Self) -> Self {
        Self {
            value: self.value.saturating_sub(earlier.value),
            enabled_ns: self.enabled_ns.saturating_sub(earlier.enabled_ns),
            running_ns: self.running_ns.saturating_sub(earlier.running_ns),
        }
    }
}
