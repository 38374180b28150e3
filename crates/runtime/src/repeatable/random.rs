//! Random numbers that are the same in every run. Each thread has a stream of its own, seeded from its parent's, so
//! that no two draw the same numbers and none depends on how the others are scheduled.

use super::{Usual, sources};
use crate::os::file::Fd;
use crate::space;
use crate::syscalls::{Call, Outcome, listed};
use abacist_protocol::GuestAddress;
use abacist_protocol::store::Source;
use core::cell::Cell;
use core::ops::Range;
use linux_raw_sys::general as k;

/// SplitMix64.
pub struct Random(Cell<u64>);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Cell::new(seed))
    }

    pub fn next(&self) -> u64 {
        let state = self.0.get().wrapping_add(0x9e37_79b9_7f4a_7c15);
        self.0.set(state);
        let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn for_child(&self) -> Self {
        Self::new(self.next())
    }

    /// The seed from which the stream goes on after an exec. One that fails, as in a search of `PATH`, draws nothing.
    pub fn position(&self) -> u64 {
        self.0.get()
    }

    pub(super) fn continue_as(&self, other: Self) {
        self.0.set(other.position());
    }

    /// Writes over the first `len` bytes of the buffers.
    fn overwrite(&self, buffers: impl Iterator<Item = Range<GuestAddress>>, len: u64) -> Outcome {
        let mut left = len;
        for Range { mut start, end } in buffers {
            while let bytes @ 1.. = left.min(end - start).min(512) {
                let mut words = [0u64; 64];
                words[..bytes.div_ceil(8) as usize].fill_with(|| self.next());
                space::write_guest(start, &bytemuck::bytes_of(&words)[..bytes as usize])?;
                (start, left) = (start + bytes, left - bytes);
            }
        }
        Ok(len)
    }
}

fn is_device(fd: Fd) -> bool {
    const RANDOM_AND_URANDOM: [u64; 2] = [0x108, 0x109];
    fd.status().is_ok_and(|status| {
        status.0.st_mode & k::S_IFMT == k::S_IFCHR && RANDOM_AND_URANDOM.contains(&status.0.st_rdev)
    })
}

/// Once a process of the run has the device, any descriptor may be a copy.
pub fn look_for_device(fd: Fd) {
    if is_device(fd) {
        sources::touch(Source::RandomDevice);
    }
}

/// The kernel's own call comes first, so that errors and lengths are its own.
pub fn get(call: &Call, usual: Usual) -> Outcome {
    let len = usual(call)?;
    call.thread.random.overwrite(core::iter::once(call.pointer(0)..call.pointer(0) + len), len)
}

pub fn read(call: &Call, usual: Usual) -> Outcome {
    let len = usual(call)?;
    if !sources::is_touched(Source::RandomDevice) || !is_device(call.fd(0)) {
        return Ok(len);
    }
    match call.number {
        k::__NR_read | k::__NR_pread64 => {
            call.thread.random.overwrite(core::iter::once(call.pointer(1)..call.pointer(1) + len), len)
        }
        _ => call.thread.random.overwrite(listed(call.arguments[1], call.arguments[2]), len),
    }
}
