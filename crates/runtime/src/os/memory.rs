//! Mapping memory: the engine's own, and the guest's on its behalf.

use super::file::Fd;
use super::sys::{Errno, raw};
use abacist_protocol::GuestAddress;
use abacist_protocol::store::{SHARED, Shared};
use bytemuck::Zeroable;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};
use linux_raw_sys::general as k;

pub const HUGE_PAGE: u64 = 2 << 20;
const READ_WRITE: u32 = k::PROT_READ | k::PROT_WRITE;
const PRIVATE: u32 = k::MAP_PRIVATE | k::MAP_ANONYMOUS | k::MAP_NORESERVE;

fn map(at: u64, len: u64, protection: u32, flags: u32, file: Option<(Fd, u64)>) -> Result<u64, Errno> {
    let (fd, offset) = file.unwrap_or((Fd(-1), 0));
    raw(k::__NR_mmap, [at, len, protection.into(), flags.into(), fd.argument(), offset])
}

static MAY_ADVISE: AtomicBool = AtomicBool::new(true);

/// The engine can do without `madvise`, and a sandbox may punish it.
pub fn stop_advising() {
    MAY_ADVISE.store(false, Relaxed);
}

fn advise(range: &Range<u64>, advice: u32) {
    if MAY_ADVISE.load(Relaxed) {
        let _ = raw(k::__NR_madvise, [range.start, range.end - range.start, advice.into()]);
    }
}

/// Zeroed memory of the engine's that nothing else refers to yet. It is never given back.
pub struct Reservation(Range<u64>);

impl Reservation {
    pub fn new(len: u64) -> Result<Self, Errno> {
        map(0, len, READ_WRITE, PRIVATE, None).map(|start| Self::undumped(start..start + len))
    }

    /// Fails if anything is mapped there.
    pub fn at(start: u64, len: u64) -> Result<Self, Errno> {
        match map(start, len, READ_WRITE, PRIVATE | k::MAP_FIXED_NOREPLACE, None)? {
            placed if placed == start => Ok(Self::undumped(start..start + len)),
            // A kernel that does not know the flag takes the address as a hint.
            placed => raw(k::__NR_munmap, [placed, len]).and(Err(Errno::ENOMEM)),
        }
    }

    fn undumped(range: Range<u64>) -> Self {
        advise(&range, k::MADV_DONTDUMP);
        Self(range)
    }

    pub fn range(&self) -> Range<u64> {
        self.0.clone()
    }

    pub fn len(&self) -> u64 {
        self.0.end - self.0.start
    }

    pub(super) fn pointer(&self) -> *mut u8 {
        core::ptr::with_exposed_provenance_mut(self.0.start as usize)
    }

    /// Splits off the first `len` bytes.
    pub fn take(&mut self, len: u64) -> Self {
        assert!(len <= self.len());
        self.0.start += len;
        Self(self.0.start - len..self.0.start)
    }

    /// One huge page costs about as much as 64 small ones, and spares the TLB.
    pub fn prefer_huge_pages(&self, part: Range<u64>) {
        advise(&(self.0.start + part.start..self.0.start + part.end), k::MADV_HUGEPAGE);
    }

    pub(super) fn make_executable(&self) -> Result<(), Errno> {
        raw(k::__NR_mprotect, [self.0.start, self.len(), (READ_WRITE | k::PROT_EXEC).into()]).map(drop)
    }

    pub fn into_slice<T: Zeroable>(self) -> &'static [T] {
        assert!(self.0.start.is_multiple_of(align_of::<T>() as u64));
        // SAFETY: the memory is aligned, zeroed, ours alone and never unmapped, and zeros are a valid `T`.
        unsafe { core::slice::from_raw_parts(self.pointer().cast(), self.len() as usize / size_of::<T>()) }
    }
}

/// A fixed range of addresses that shows one part of the store after another.
pub struct Window(Range<u64>);

impl Window {
    pub fn new(memory: Reservation) -> Self {
        Self(memory.0)
    }

    /// # Safety
    /// The range must be mapped, and not otherwise in use, for as long as the window is.
    pub(super) unsafe fn over(range: Range<u64>) -> Self {
        Self(range)
    }

    pub fn len(&self) -> usize {
        (self.0.end - self.0.start) as usize
    }

    /// Shows the file from that offset on, or with `None` private zeros.
    pub fn show(&self, file: Option<(Fd, u64)>) -> Result<(), Errno> {
        let flags = k::MAP_FIXED | if file.is_some() { k::MAP_SHARED } else { PRIVATE };
        map(self.0.start, self.len() as u64, READ_WRITE, flags, file)?;
        advise(&self.0, k::MADV_DONTDUMP);
        Ok(())
    }

    /// Takes the page faults of a range in one go.
    pub fn populate(&self, bytes: Range<usize>) {
        let end = bytes.end.min(self.len());
        advise(&(self.0.start + bytes.start as u64..self.0.start + end as u64), k::MADV_POPULATE_WRITE);
    }

    #[inline]
    pub fn words(&self) -> &[AtomicU64] {
        let start = core::ptr::with_exposed_provenance(self.0.start as usize);
        // SAFETY: the range stays mapped and aligned, and atomics may change under a shared reference.
        unsafe { core::slice::from_raw_parts(start, self.len() / 8) }
    }

    /// For a window on the store's header.
    pub fn shared(&self) -> &Shared {
        let words = &self.words()[SHARED as usize / 8..][..size_of::<Shared>() / 8];
        // SAFETY: it consists of just such words.
        unsafe { &*words.as_ptr().cast() }
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        let start = core::ptr::with_exposed_provenance_mut(self.0.start as usize);
        // SAFETY: the range stays mapped, this borrow excludes all others, and other processes only read it.
        unsafe { core::slice::from_raw_parts_mut(start, self.len()) }
    }
}

/// Maps memory for the guest. A fixed address must lie in a range that an earlier call returned.
pub fn map_guest(
    at: GuestAddress,
    len: u64,
    protection: u32,
    flags: u32,
    file: Option<(Fd, u64)>,
) -> Result<GuestAddress, Errno> {
    map(at.0, len, protection, flags, file).map(GuestAddress)
}

/// The range must be the guest's.
pub fn unmap_guest(range: Range<GuestAddress>) {
    if !range.is_empty() {
        let _ = raw(k::__NR_munmap, [range.start.0, range.end - range.start]);
    }
}

/// The range must be the guest's.
pub fn protect_guest(range: Range<GuestAddress>, protection: u32) -> Result<(), Errno> {
    raw(k::__NR_mprotect, [range.start.0, range.end - range.start, protection.into()]).map(drop)
}
