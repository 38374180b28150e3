//! Runs kernels, and owns their memory. This crate has no unsafe code outside this module.
#![allow(unsafe_code)]

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
pub(super) mod arch;
#[cfg(all(test, target_arch = "x86_64"))]
mod stepped;

use super::{Data, Kernel, MOST_PAGES, Work};
use rustix::mm::{self, Advice, MapFlags, ProtFlags};
use std::time::Duration;
use std::{io, ptr};

/// Runs `turns` turns, at least one. It touches only the `mask + 1` slots of `stride` bytes at `memory`, which hold
/// zeros and keep them. It returns the next `seed`, so that no two runs take the same random path.
pub type Routine = unsafe extern "C" fn(turns: u64, memory: *mut u8, stride: usize, mask: usize, seed: u64) -> u64;

/// Far enough apart that fetching one line's neighbours fetches no other slot.
const LINE_STRIDE: usize = 256;
const MANY_PAGES: usize = 1 << 15;

/// A power of two of slots, in small pages.
struct Slots {
    memory: *mut u8,
    stride: usize,
    count: usize,
}

impl Slots {
    fn new(count: usize, stride: usize, protection: ProtFlags) -> io::Result<Self> {
        // SAFETY: the kernel chooses the address, and the advice changes no contents.
        unsafe {
            let memory = mm::mmap_anonymous(ptr::null_mut(), count * stride, protection, MapFlags::PRIVATE)?;
            // A kernel without huge pages refuses, which is as good.
            let _ = mm::madvise(memory, count * stride, Advice::LinuxNoHugepage);
            Ok(Self { memory: memory.cast(), stride, count })
        }
    }

    fn run(&self, routine: Routine, turns: u64, seed: u64) -> u64 {
        // SAFETY: a routine keeps to the slots, and is listed only if the processor has its instructions. `touch` alone
        // goes by the turns, of which no kernel gives it more than there are slots. Read-only slots get only `chase`.
        unsafe { routine(turns, self.memory, self.stride, self.count - 1, seed) }
    }

    fn discard(&self) {
        // SAFETY: the memory is ours, and holds zeros before and after.
        let _ = unsafe { mm::madvise(self.memory.cast(), self.count * self.stride, Advice::LinuxDontNeed) };
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        // SAFETY: nothing else points into the mapping.
        let _ = unsafe { mm::munmap(self.memory.cast(), self.count * self.stride) };
    }
}

pub struct Arena {
    /// In the order of [`Data`].
    slots: [Slots; 4],
    is_mapped: [bool; 4],
    seed: u64,
}

impl Arena {
    pub fn new() -> io::Result<Self> {
        let (page, writable) = (rustix::param::page_size(), ProtFlags::READ | ProtFlags::WRITE);
        let slots = [
            Slots::new(1 << 10, LINE_STRIDE, writable)?,
            Slots::new(1 << 16, LINE_STRIDE, writable)?,
            // All of these are the one page of zeros, so they cost no memory and no TLB can join them.
            Slots::new(MANY_PAGES, page, ProtFlags::READ)?,
            Slots::new(MOST_PAGES as usize, page, writable)?,
        ];
        Ok(Self { slots, is_mapped: [false; 4], seed: 1 })
    }

    /// Puts the memory in the state that the kernel's answers assume.
    pub fn prepare(&mut self, kernel: &Kernel, turns: u64) {
        let Work::Code(_, data) = kernel.work else { return };
        let slots = &self.slots[data as usize];
        if !std::mem::replace(&mut self.is_mapped[data as usize], true) {
            slots.run(if data == Data::ManyPages { arch::chase } else { arch::touch }, slots.count as u64, 0);
        }
        match data {
            Data::Flushed => drop(slots.run(arch::flush, turns, self.seed)),
            Data::FreshPages => slots.discard(),
            Data::Cached | Data::ManyPages => {}
        }
    }

    /// Apart from the turns themselves, this runs the same instructions whatever their number.
    pub fn run(&mut self, kernel: &Kernel, turns: u64) {
        match kernel.work {
            Work::Code(routine, data) => self.seed = self.slots[data as usize].run(routine, turns, self.seed),
            Work::SystemCalls => (0..turns).for_each(|_| _ = rustix::process::getppid()),
            Work::Sleeps => (0..turns).for_each(|_| std::thread::sleep(Duration::from_micros(50))),
            Work::Migrations(cpus) => (1..=turns).for_each(|turn| _ = crate::measure::pin(cpus[turn as usize % 2])),
        }
    }
}

/// What Linux has charged this thread with, by other means than perf events.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub faults: u64,
    pub sleeps: u64,
    pub preemptions: u64,
    pub cpu_ns: u64,
}

impl Usage {
    pub fn now() -> Self {
        // SAFETY: `rusage` holds only integers, so all zeros is a value of it, and it outlives the call.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
            usage
        };
        Self {
            faults: (usage.ru_minflt + usage.ru_majflt) as u64,
            sleeps: usage.ru_nvcsw as u64,
            preemptions: usage.ru_nivcsw as u64,
            cpu_ns: abacist_launch::own_cpu_time().as_nanos() as u64,
        }
    }

    pub fn since(self, start: Self) -> Self {
        Self {
            faults: self.faults - start.faults,
            sleeps: self.sleeps - start.sleeps,
            preemptions: self.preemptions - start.preemptions,
            cpu_ns: self.cpu_ns - start.cpu_ns,
        }
    }
}
