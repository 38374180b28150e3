//! The real kernel. This crate has no other unsafe code.
#![allow(unsafe_code)]

mod sampler;

pub use sampler::{Sampler, Sampling};

use crate::{Counter, Kernel, Levels, Place, Reading, Request};
use perf_event_open_sys::bindings::{self as abi, perf_event_attr};
use perf_event_open_sys::{ioctls, perf_event_open};
use rustix::io::Errno;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::{fs, io};

pub struct Linux;

impl Kernel for Linux {
    fn open(&self, request: &Request) -> Result<Box<dyn Counter>, Errno> {
        let mut attr = encode(request);
        attr.read_format = (abi::PERF_FORMAT_TOTAL_TIME_ENABLED | abi::PERF_FORMAT_TOTAL_TIME_RUNNING).into();
        let (task, cpu) = match request.place {
            Place::ThisThread => (0, -1),
            Place::Thread(thread) => (thread.as_raw_pid(), -1),
            Place::Cpu(cpu) => (-1, cpu as i32),
        };
        Ok(Box::new(open(attr, task, cpu, request.leader)?))
    }

    fn read(&self, path: &str) -> Result<String, Errno> {
        Ok(String::from_utf8_lossy(&fs::read(path).map_err(errno)?).trim().into())
    }

    fn list(&self, directory: &str) -> Result<Vec<String>, Errno> {
        let entries = fs::read_dir(directory).map_err(errno)?.flatten();
        let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        Ok(names)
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

fn encode(request: &Request) -> perf_event_attr {
    let (wanted, is_leader) = (request.attr, request.leader.is_none());
    let levels = wanted.levels.unwrap_or(Levels::ALL);
    let mut attr = perf_event_attr { size: size_of::<perf_event_attr>() as u32, ..Default::default() };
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

fn open(mut attr: perf_event_attr, task: i32, cpu: i32, leader: Option<i32>) -> Result<OwnedFd, Errno> {
    let mut attempt = || {
        // SAFETY: the kernel touches only the `size` bytes of `attr`, and returns a descriptor that nobody owns.
        unsafe {
            match perf_event_open(&mut attr, task, cpu, leader.unwrap_or(-1), abi::PERF_FLAG_FD_CLOEXEC.into()) {
                ..0 => Err(errno(io::Error::last_os_error())),
                descriptor => Ok(OwnedFd::from_raw_fd(descriptor)),
            }
        }
    };
    match attempt() {
        Err(Errno::MFILE) if abacist_launch::raise_file_limit() => attempt(),
        outcome => outcome,
    }
}

fn errno(error: io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}
