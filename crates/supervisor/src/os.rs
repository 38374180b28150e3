//! Safe wrappers for what neither `std` nor rustix offers. The supervisor has no other unsafe code.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::atomic::AtomicU64;

/// Takes a POSIX read lock on one byte. rustix can only lock whole files.
pub fn lock_byte_for_reading(file: BorrowedFd, byte: u64) -> io::Result<()> {
    // SAFETY: `flock` holds only integers, so all zeros is a value of it.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    (lock.l_type, lock.l_whence) = (libc::F_RDLCK as _, libc::SEEK_SET as _);
    (lock.l_start, lock.l_len) = (byte as _, 1);
    // SAFETY: `F_SETLK` only reads the `flock`, which outlives the call.
    match unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLK, &lock) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// A part of a file that other processes write to while it is mapped.
pub struct SharedWords(memmap2::MmapRaw);

impl SharedWords {
    /// The file must be sealed against shrinking.
    pub fn map(file: BorrowedFd, offset: u64, len: usize) -> io::Result<Self> {
        memmap2::MmapOptions::new().offset(offset).len(len).map_raw(&file).map(Self)
    }

    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is aligned, writable and lives as long as `self`, and atomics may change at any time.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / size_of::<AtomicU64>()) }
    }
}

pub fn prefer_huge_pages<T>(memory: &[T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let range = memory.as_ptr_range();
    let skipped = range.start.addr().next_multiple_of(HUGE_PAGE) - range.start.addr();
    let len = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    // SAFETY: the range lies within the slice, or is empty, and this advice changes no contents.
    unsafe { libc::madvise(range.start.wrapping_byte_add(skipped).cast_mut().cast(), len, libc::MADV_HUGEPAGE) };
}

#[cfg(target_arch = "x86_64")]
pub fn cpuid(leaf: u32, subleaf: u32) -> [u32; 4] {
    let answer = std::arch::x86_64::__cpuid_count(leaf, subleaf);
    [answer.eax, answer.ebx, answer.ecx, answer.edx]
}

#[cfg(not(target_arch = "x86_64"))]
pub fn cpuid(_: u32, _: u32) -> [u32; 4] {
    [0; 4]
}

/// XCR0: the processor state that the kernel saves.
pub fn enabled_components() -> u64 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("xsave") {
        // SAFETY: the kernel has enabled the instruction, and register 0 always exists.
        return unsafe { std::arch::x86_64::_xgetbv(0) };
    }
    0
}
