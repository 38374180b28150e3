//! The executable memory of the code cache. Other threads run it while it is written.

use super::memory::Reservation;
use super::sys::Errno;
use abacist_protocol::CacheAddress;
use core::arch::asm;
use core::ops::Range;

pub struct CodeMemory(Range<CacheAddress>);

impl CodeMemory {
    pub fn new(memory: Reservation) -> Result<Self, Errno> {
        memory.make_executable()?;
        Ok(Self(CacheAddress(memory.range().start)..CacheAddress(memory.range().end)))
    }

    pub fn range(&self) -> Range<CacheAddress> {
        self.0.clone()
    }

    #[inline]
    fn pointer(&self, at: CacheAddress, len: usize) -> *mut u8 {
        assert!(self.0.start <= at && at + len as u64 <= self.0.end, "a write outside the code cache");
        core::ptr::with_exposed_provenance_mut(at.0 as usize)
    }

    /// For code that no thread can reach yet, or for a single byte.
    #[inline]
    pub fn write(&mut self, at: CacheAddress, bytes: &[u8]) {
        // SAFETY: the destination lies in our reservation, to which no reference exists.
        unsafe { self.pointer(at, bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    /// Points the branch whose displacement lies at `site` to `target`, with one store.
    #[inline]
    pub fn redirect(&mut self, site: CacheAddress, target: CacheAddress) {
        let displacement = (target - (site + 4)) as u32;
        // SAFETY: as in `write`. Rust has no unaligned atomics, but x86 makes this one within a cache line.
        unsafe { asm!("mov [{}], {:e}", in(reg) self.pointer(site, 4), in(reg) displacement, options(nostack)) }
    }
}
