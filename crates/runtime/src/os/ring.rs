//! The memory of a thread's trace ring: chunks, with a page that faults after each.

use super::memory::Window;
use super::sys::{Errno, raw};
use abacist_protocol::trace::{CHUNK_BYTES, CHUNK_STRIDE, CHUNKS};
use linux_raw_sys::general as k;

pub const LEN: u64 = CHUNKS * CHUNK_STRIDE;

pub struct Ring {
    pub start: u64,
    pub chunks: [Window; CHUNKS as usize],
}

impl Ring {
    /// # Safety
    /// [`LEN`] bytes from `start` on must be mapped, and not otherwise in use, for as long as the ring is.
    pub(super) unsafe fn over(start: u64) -> Result<Self, Errno> {
        let chunk_start = |index| start + index * CHUNK_STRIDE;
        for index in 0..CHUNKS {
            raw(k::__NR_mprotect, [chunk_start(index) + CHUNK_BYTES, CHUNK_STRIDE - CHUNK_BYTES, k::PROT_NONE.into()])?;
        }
        // SAFETY: the chunks lie apart within the caller's range, and clear of the pages just protected.
        let chunk = |index| unsafe { Window::over(chunk_start(index as u64)..chunk_start(index as u64) + CHUNK_BYTES) };
        Ok(Self { start, chunks: core::array::from_fn(chunk) })
    }
}
