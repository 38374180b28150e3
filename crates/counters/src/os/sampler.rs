//! Timer samples with registers and a copy of the stack, through one ring buffer for each CPU.

use super::with_room;
use crate::{Attr, Counter, Levels, Linux, Request, online_cpus};
use abacist_meter::perf::{encode, open_encoded};
use perf_event_open_sys::bindings::{self as abi, perf_event_attr, perf_event_mmap_page};
use perf_event_open_sys::ioctls;
use rustix::io::Errno;
use rustix::mm::{MapFlags, ProtFlags};
use rustix::param::page_size;
use rustix::process::Pid;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{ptr, slice};

/// A record's length has 16 bits. The kernel trims the copy of the stack to fit.
const LONGEST_RECORD: usize = 1 << 16;
const SMALLEST_RING: usize = 2 * LONGEST_RECORD;
/// What an ordinary user may always lock for each CPU.
const USUAL_RING: usize = 512 << 10;
const LARGEST_RING: usize = 4 << 20;
const ALL_RINGS: usize = 128 << 20;

/// Each sample holds, in this order: pid and tid, the monotonic time, the chain of frame pointers, the registers and
/// the stack. Mappings, names, forks and exits come too, each ending in pid, tid and time.
pub struct Sampling {
    /// Of a thread's CPU time.
    pub period: Duration,
    /// A mask, as `PERF_SAMPLE_REGS_USER` takes it.
    pub registers: u64,
    pub in_kernel: bool,
    pub enable_on_exec: bool,
}

/// Follows the threads, and all that they start, until it is dropped.
pub struct Sampler {
    rings: Vec<Ring>,
    /// The other threads' events, which write to the same rings.
    followers: Vec<OwnedFd>,
    ring_len: usize,
    /// Holds a record that wraps around the end of its ring.
    joined: Vec<u8>,
}

impl Sampler {
    pub fn open(sampling: &Sampling, threads: &[Pid]) -> Result<Self, Errno> {
        let cpus = online_cpus(&Linux);
        let mut ring_len = (ALL_RINGS / cpus.len()).next_power_of_two().clamp(USUAL_RING, LARGEST_RING);
        loop {
            match Self::open_with(sampling, threads, &cpus, ring_len) {
                Err(Errno::NOMEM) if ring_len > SMALLEST_RING => ring_len /= 2,
                outcome => return outcome,
            }
        }
    }

    fn open_with(sampling: &Sampling, threads: &[Pid], cpus: &[u32], ring_len: usize) -> Result<Self, Errno> {
        let (mut rings, mut followers, attr) = (Vec::new(), Vec::new(), describe(sampling, ring_len));
        for &cpu in cpus {
            let mut ring: Option<Ring> = None;
            for thread in threads {
                let event = match with_room(|| open_encoded(attr, thread.as_raw_pid(), cpu as i32, None)) {
                    Err(Errno::SRCH) => continue,
                    outcome => outcome?,
                };
                let Some(ring) = &ring else {
                    ring = Some(Ring::map(event, ring_len)?);
                    continue;
                };
                // SAFETY: the request takes a descriptor, and touches no memory.
                if unsafe { ioctls::SET_OUTPUT(event.as_raw_fd(), ring.event.as_raw_fd()) } < 0 {
                    return Err(Errno::INVAL);
                }
                followers.push(event);
            }
            rings.push(ring.ok_or(Errno::SRCH)?);
        }
        Ok(Self { rings, followers, ring_len, joined: Vec::new() })
    }

    pub fn enable(&self) {
        self.rings.iter().map(|ring| &ring.event).chain(&self.followers).for_each(|event| event.set_enabled(true));
    }

    /// Each is readable when its ring is a quarter full, and hangs up when its first thread has ended.
    pub fn doorbells(&self) -> Vec<BorrowedFd<'_>> {
        self.rings.iter().map(|ring| ring.event.as_fd()).collect()
    }

    pub fn samples_per_ring(&self) -> u32 {
        (self.ring_len / LONGEST_RECORD) as u32
    }

    /// Visits each waiting record, header included. Only those of one CPU are in order.
    pub fn drain(&mut self, mut visit: impl FnMut(&[u8])) {
        for ring in &mut self.rings {
            ring.drain(&mut self.joined, &mut visit);
        }
    }
}

fn describe(sampling: &Sampling, ring_len: usize) -> perf_event_attr {
    let clock = Attr::new(abi::PERF_TYPE_SOFTWARE, abi::PERF_COUNT_SW_CPU_CLOCK.into());
    let attr = clock.at(if sampling.in_kernel { Levels::ALL } else { Levels::USER });
    let mut attr =
        encode(&Request { attr, inherit: true, enable_on_exec: sampling.enable_on_exec, ..Request::default() });
    attr.sample_period = sampling.period.as_nanos() as u64;
    let contents = abi::PERF_SAMPLE_CALLCHAIN | abi::PERF_SAMPLE_REGS_USER | abi::PERF_SAMPLE_STACK_USER;
    attr.sample_type = (abi::PERF_SAMPLE_TID | abi::PERF_SAMPLE_TIME | contents).into();
    (attr.sample_regs_user, attr.sample_stack_user) = (sampling.registers, LONGEST_RECORD as u32 - 8);
    attr.set_exclude_callchain_kernel(1);
    attr.set_mmap(1);
    attr.set_comm(1);
    attr.set_comm_exec(1);
    attr.set_task(1);
    attr.set_sample_id_all(1);
    attr.set_use_clockid(1);
    attr.clockid = libc::CLOCK_MONOTONIC;
    attr.set_watermark(1);
    attr.wakeup_watermark = ring_len as u32 / 4;
    attr
}

/// A control page, and then `len` bytes of records.
struct Ring {
    event: OwnedFd,
    control: *mut perf_event_mmap_page,
    len: usize,
}

impl Ring {
    fn map(event: OwnedFd, len: usize) -> Result<Self, Errno> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel picks an unused address.
        match unsafe { rustix::mm::mmap(ptr::null_mut(), page_size() + len, access, MapFlags::SHARED, &event, 0) } {
            Ok(control) => Ok(Self { event, control: control.cast(), len }),
            // This is the limit on locked memory.
            Err(Errno::PERM) => Err(Errno::NOMEM),
            Err(errno) => Err(errno),
        }
    }

    fn drain(&mut self, joined: &mut Vec<u8>, visit: &mut impl FnMut(&[u8])) {
        // SAFETY: both words are aligned and in the control page, and the kernel treats them as atomic.
        let [head, tail] = unsafe {
            [&raw mut (*self.control).data_head, &raw mut (*self.control).data_tail]
                .map(|word| AtomicU64::from_ptr(word))
        };
        let (end, mut position) = (head.load(Ordering::Acquire), tail.load(Ordering::Relaxed));
        while position < end {
            let start = position as usize % self.len;
            // SAFETY: the kernel leaves the bytes from tail to head alone until the tail moves. They hold whole
            // records, which are multiples of 8 bytes, so a header never wraps.
            let bytes =
                |start, len| unsafe { slice::from_raw_parts(self.control.cast::<u8>().add(page_size() + start), len) };
            let header = bytes(start, 8);
            let len = usize::from(u16::from_ne_bytes([header[6], header[7]])).max(8);
            match (start + len).checked_sub(self.len) {
                Some(wrapped @ 1..) => {
                    joined.clear();
                    joined.extend_from_slice(bytes(start, len - wrapped));
                    joined.extend_from_slice(bytes(0, wrapped));
                    visit(joined);
                }
                _ => visit(bytes(start, len)),
            }
            position += len as u64;
            tail.store(position, Ordering::Release);
        }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: no reference into the mapping outlives `drain`.
        let _ = unsafe { rustix::mm::munmap(self.control.cast(), page_size() + self.len) };
    }
}
