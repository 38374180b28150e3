//! `perf_event_open` and its descriptors.
#![allow(unsafe_code)]

use super::{Counter, Levels, Place, Reading, Request};
use perf_event_open_sys::bindings::{self as abi, perf_event_attr};
use perf_event_open_sys::{ioctls, perf_event_open};
use rustix::io::Errno;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

/// The counter starts disabled, unless it has a leader, which it follows.
pub fn open(request: &Request) -> Result<OwnedFd, Errno> {
    let mut attr = encode(request);
    attr.read_format = (abi::PERF_FORMAT_TOTAL_TIME_ENABLED | abi::PERF_FORMAT_TOTAL_TIME_RUNNING).into();
    let (task, cpu) = match request.place {
        Place::ThisThread => (0, -1),
        Place::Thread(thread) => (thread.as_raw_pid(), -1),
        Place::Cpu(cpu) => (-1, cpu as i32),
    };
    open_encoded(attr, task, cpu, request.leader)
}

pub fn open_encoded(mut attr: perf_event_attr, task: i32, cpu: i32, leader: Option<i32>) -> Result<OwnedFd, Errno> {
    attr.size = size_of::<perf_event_attr>() as u32;
    // SAFETY: the kernel touches only the `size` bytes of `attr`, and returns a descriptor that nobody owns.
    unsafe {
        match perf_event_open(&mut attr, task, cpu, leader.unwrap_or(-1), abi::PERF_FLAG_FD_CLOEXEC.into()) {
            ..0 => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
            descriptor => Ok(OwnedFd::from_raw_fd(descriptor)),
        }
    }
}

impl Counter for OwnedFd {
    fn id(&self) -> i32 {
        self.as_raw_fd()
    }

    fn read(&self) -> Option<Reading> {
        let mut words = [[0; 8]; 3];
        let len = rustix::io::read(self, words.as_flattened_mut()).ok()?;
        let [value, enabled_ns, running_ns] = words.map(u64::from_ne_bytes);
        (len == size_of_val(&words)).then_some(Reading { value, enabled_ns, running_ns })
    }

    fn set_enabled(&self, enabled: bool) {
        // SAFETY: neither request touches memory.
        unsafe { (if enabled { ioctls::ENABLE } else { ioctls::DISABLE })(self.as_raw_fd(), 0) };
    }
}

pub fn encode(request: &Request) -> perf_event_attr {
    let (wanted, is_leader) = (request.attr, request.leader.is_none());
    let levels = wanted.levels.unwrap_or(Levels::ALL);
    let mut attr = perf_event_attr::default();
    (attr.type_, attr.bp_type) = (wanted.kind, wanted.breakpoint_type);
    [attr.config, attr.config1, attr.config2, attr.config3] = wanted.config;
    attr.set_exclude_user((!levels.user).into());
    attr.set_exclude_kernel((!levels.kernel).into());
    attr.set_exclude_hv((!levels.hypervisor).into());
    attr.set_exclude_idle(wanted.exclude_idle.into());
    attr.set_exclude_host(wanted.exclude_host.into());
    attr.set_exclude_guest(wanted.exclude_guest.into());
    attr.set_precise_ip(wanted.precision.into());
    attr.set_inherit(request.inherit.into());
    attr.set_pinned((is_leader && wanted.pinned).into());
    attr.set_exclusive((is_leader && wanted.exclusive).into());
    attr.set_disabled(is_leader.into());
    attr.set_enable_on_exec((is_leader && request.enable_on_exec).into());
    attr
}
