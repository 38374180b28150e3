//! A file that the guest has mapped, so that the supervisor can name the code in it.

use crate::journal;
use crate::os::file::{Fd, Status};
use abacist_protocol::record;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

static LAST_ID: AtomicU32 = AtomicU32::new(0);

pub struct Module {
    /// With an id of 0.
    record: record::Module,
    tail: Vec<u8>,
    id: u32,
    /// The generation of the cache whose journal has its record. Most mapped files never hold code.
    announced: AtomicU64,
    /// What the supervisor said when asked for its functions, or 0.
    pub answer: AtomicU64,
}

fn describe(status: &Status) -> record::Module {
    let (device, inode) = status.identity();
    let modified_ns = status.0.st_mtime.wrapping_mul(1_000_000_000).wrapping_add(status.0.st_mtime_nsec);
    record::Module { id: 0, kind: record::Module::FILE, device, inode, size: status.size(), modified_ns }
}

impl Module {
    fn new(record: record::Module, tail: Vec<u8>) -> Arc<Self> {
        let id = LAST_ID.fetch_add(1, Relaxed) % u32::MAX + 1;
        Arc::new(Self { record, tail, id, announced: AtomicU64::new(0), answer: AtomicU64::new(0) })
    }

    pub fn of_file(fd: Fd, status: &Status) -> Arc<Self> {
        Self::new(describe(status), fd.path().unwrap_or_default())
    }

    pub fn of_vdso(contents: Vec<u8>) -> Arc<Self> {
        Self::new(record::Module { kind: record::Module::VDSO, ..bytemuck::Zeroable::zeroed() }, contents)
    }

    pub fn is_file(&self, status: &Status) -> bool {
        self.record == describe(status)
    }

    /// The id by which records of this generation refer to it.
    pub fn announce(&self, generation: u64) -> u32 {
        if self.announced.load(Relaxed) != generation {
            self.announced.store(generation, Relaxed);
            journal::lock().append(record::Module { id: self.id, ..self.record }, &[&self.tail]);
        }
        self.id
    }
}
