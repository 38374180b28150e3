//! What the tests share: a stand-in for the engine that writes a store record by record, and seeded randomness.

use crate::collect::Collector;
use crate::store::Store;
use abacist_protocol::record::{self, Code, Fixed, Image, SlabOpened, Span};
use abacist_protocol::store::{JournalHeader, JournalId, Settings, SlabId};
use abacist_protocol::{FileOffset, GuestAddress};
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

pub struct Scribe {
    pub file: File,
}

impl Scribe {
    pub fn new() -> (Self, Collector) {
        let store = Store::create(Settings::default()).unwrap();
        (Self { file: store.as_fd().try_clone_to_owned().unwrap().into() }, Collector::new(store))
    }

    pub fn committed(&self, journal: u64) -> u64 {
        let mut bytes = [0; 8];
        self.file.read_exact_at(&mut bytes, JournalId(journal).offset()).unwrap();
        u64::from_ne_bytes(bytes)
    }

    pub fn append<T: Fixed>(&self, journal: u64, record: T, tail: &[u8]) {
        let mut bytes = vec![0; T::encoded_len(tail.len())];
        record.encode(&[tail], &mut bytes);
        let (start, committed) = (JournalId(journal).offset(), self.committed(journal));
        self.file.write_all_at(&bytes, start + size_of::<JournalHeader>() as u64 + committed).unwrap();
        self.file.write_all_at(&(committed + bytes.len() as u64).to_ne_bytes(), start).unwrap();
    }

    pub fn set_epoch(&self, journal: u64, epoch: u64) {
        let offset = JournalId(journal).offset() + std::mem::offset_of!(JournalHeader, lock_epoch) as u64;
        self.file.write_all_at(&epoch.to_ne_bytes(), offset).unwrap();
    }

    /// An open-file-description lock looks foreign even to the process that holds it.
    #[allow(unsafe_code)]
    pub fn set_locked(&self, journal: u64, locked: bool) {
        let l_type = if locked { libc::F_RDLCK } else { libc::F_UNLCK } as _;
        let lock = libc::flock { l_type, l_whence: 0, l_start: JournalId(journal).lock() as _, l_len: 1, l_pid: 0 };
        // SAFETY: the call only reads `lock`.
        assert_eq!(unsafe { libc::fcntl(self.file.as_raw_fd(), libc::F_OFD_SETLK, &lock) }, 0);
    }

    /// Starts an address space. Its image, its pid, its first thread and that thread's slab all take the number `id`.
    pub fn start(&self, journal: u64, id: u64, forked_from: u64, arguments: &[u8]) {
        self.set_locked(journal, true);
        self.set_epoch(journal, 1);
        self.append(journal, Image { id, forked_from, pid: id }, arguments);
        self.thread(journal, id, id, id);
    }

    pub fn thread(&self, journal: u64, image: u64, thread: u64, slab: u64) {
        self.append(
            journal,
            SlabOpened { slab: SlabId(slab), image, thread, tid: thread, account: thread, part: 0 },
            &[],
        );
    }

    /// Defines module 1.
    pub fn module(&self, journal: u64, path: &Path) {
        let file = path.metadata().map(|metadata| abacist_symbols::FileIdentity::from(&metadata));
        let [device, inode, size, modified_ns] = file.map_or([0; 4], |f| [f.device, f.inode, f.size, f.modified_ns]);
        let module = record::Module { id: 1, kind: record::Module::FILE, device, inode, size, modified_ns };
        self.append(journal, module, path.as_os_str().as_encoded_bytes());
    }

    /// Defines a counter for each of `blocks`, which lie end to end.
    pub fn code(&self, journal: u64, module: u32, offset: u64, blocks: &[&[u8]]) {
        let mut tail = Vec::new();
        let mut start = 0;
        for block in blocks {
            tail.extend(bytemuck::bytes_of(&Span { start, len: block.len() as u16 }));
            start += block.len() as u16;
        }
        tail.extend(blocks.concat());
        let code =
            Code { address: GuestAddress(offset), offset: FileOffset(offset), module, blocks: blocks.len() as u32 };
        self.append(journal, code, &tail);
    }

    /// Sets the slab's counters from `first` on.
    pub fn count(&self, slab: u64, first: u64, counts: &[i64]) {
        self.file.write_all_at(bytemuck::cast_slice(counts), SlabId(slab).offset() + 8 * first).unwrap();
    }

    pub fn bytes_in_use(&self) -> u64 {
        self.file.metadata().unwrap().blocks() * 512
    }
}

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 24) % limit
    }
}
