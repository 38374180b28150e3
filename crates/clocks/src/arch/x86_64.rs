//! The ways to read the time-stamp counter, and RDPMC.
#![allow(unsafe_code)]

use crate::clock::{self, Clock, Found, Kind, Missing};
use abacist_launch::describe_errno;
use abacist_meter::arch::{fenced_ticks, ticks};
use perf_event_open_sys::bindings::perf_event_mmap_page;
use rustix::mm::{MapFlags, ProtFlags};
use std::arch::asm;
use std::arch::x86_64::{__cpuid, __rdtscp, _mm_lfence};
use std::os::fd::OwnedFd;
use std::ptr;

const HAS_RDTSCP: u32 = 1 << 27;

pub fn counters() -> Vec<Found> {
    let after_cpuid = || {
        std::hint::black_box(__cpuid(0));
        ticks()
    };
    // SAFETY: it is called only where CPUID announces RDTSCP.
    let rdtscp = || unsafe {
        let ticks = __rdtscp(&mut 0);
        _mm_lfence();
        ticks
    };
    let name = "rdtscp+lfence";
    vec![
        Ok(Clock::new("rdtsc", Kind::Steady, None, ticks)),
        Ok(Clock::new("lfence+rdtsc", Kind::Steady, None, fenced_ticks)),
        match __cpuid(0x8000_0001).edx & HAS_RDTSCP {
            0 => Err(Missing { name, cause: "this processor has no RDTSCP".into() }),
            _ => Ok(Clock::new(name, Kind::Steady, None, rdtscp)),
        },
        Ok(Clock::new("cpuid+rdtsc", Kind::Steady, None, after_cpuid)),
    ]
}

pub fn cycles_in_user_mode() -> Option<Found> {
    Some(clock::cycles("rdpmc cycles", |counter| Page::map(&counter).map(|page| move || page.count())))
}

/// Where the kernel says which hardware counter holds an event. The mapping keeps the event open, and is never undone.
struct Page(*const perf_event_mmap_page);

// SAFETY: it is only read, and only the kernel writes it.
unsafe impl Sync for Page {}

impl Page {
    fn map(counter: &OwnedFd) -> Result<Self, String> {
        let len = rustix::param::page_size();
        // SAFETY: a new mapping, at an address of the kernel's choice.
        let page = unsafe { rustix::mm::mmap(ptr::null_mut(), len, ProtFlags::READ, MapFlags::SHARED, counter, 0) };
        let page: *const perf_event_mmap_page = page.map_err(|errno| describe_errno(errno.raw_os_error()))?.cast();
        // SAFETY: the page is mapped, and each bit pattern is a value of these flags.
        let is_allowed = unsafe { page.read_volatile().__bindgen_anon_1.__bindgen_anon_1.cap_user_rdpmc() != 0 };
        is_allowed.then_some(Self(page)).ok_or_else(|| "the kernel does not allow RDPMC".into())
    }

    fn count(&self) -> u64 {
        let page = self.0;
        // SAFETY: the page stays mapped, RDPMC is allowed while it is, and the kernel names a counter that exists.
        unsafe {
            loop {
                let sequence = (&raw const (*page).lock).read_volatile();
                let mut count = (&raw const (*page).offset).read_volatile();
                // 0 while the event has no counter.
                if let Some(counter) = (&raw const (*page).index).read_volatile().checked_sub(1) {
                    let (low, high): (i64, i64);
                    asm!("lfence", "rdpmc", "lfence", in("ecx") counter, out("rax") low, out("rdx") high, options(nostack));
                    let unused = 64 - u32::from((&raw const (*page).pmc_width).read_volatile());
                    count = count.wrapping_add((high << 32 | low).wrapping_shl(unused).wrapping_shr(unused));
                }
                if (&raw const (*page).lock).read_volatile() == sequence {
                    return count as u64;
                }
            }
        }
    }
}
