//! The supervisor's handle on the store. Counts are read and never mapped, so that holes cost nothing and nothing
//! changes under the reader.

use crate::error::{Error, Result};
use abacist_protocol::store::{
    Header, JOURNAL_CAPACITY, JournalHeader, JournalId, SHARED, SIZE, SLAB_COUNTERS, SUPERVISOR_LOCK, Settings, Shared,
    SlabId,
};
use rustix::fs::{FallocateFlags, MemfdFlags, SealFlags, SeekFrom};
use rustix::io::Errno;
use rustix::process::{Flock, FlockOffsetType, FlockType, Resource, Rlimit, getrlimit, setrlimit};
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;

const COUNTER_BYTES: u64 = size_of::<i64>() as u64;
const COUNTERS_PER_READ: usize = 4096;
const READING: &str = "read the counts";

pub struct Store {
    file: File,
    counters: Vec<i64>,
}

impl Store {
    pub fn create(settings: Settings) -> Result<Self> {
        const CREATING: &str = "create the memory file for the counts";
        let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
        let file = File::from(rustix::fs::memfd_create(c"abacist", flags).map_err(Error::system(CREATING))?);
        without_file_size_limit(|| {
            file.set_len(SIZE)?;
            file.write_all_at(bytemuck::bytes_of(&Header { last_id: 0, settings }), 0)
        })?
        .map_err(Error::system(CREATING))?;
        rustix::fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW).map_err(Error::system(CREATING))?;
        crate::os::lock_byte_for_reading(file.as_fd(), SUPERVISOR_LOCK).map_err(Error::system(CREATING))?;
        Ok(Self { file, counters: vec![0; COUNTERS_PER_READ] })
    }

    pub fn journal_header(&self, journal: JournalId) -> Result<JournalHeader> {
        let read = || {
            let mut fields = [0u64; 2];
            self.read(journal.offset(), bytemuck::bytes_of_mut(&mut fields)).map(|()| fields)
        };
        // The kernel's copy is not atomic, but two that agree were not torn by a commit.
        let mut fields = read()?;
        while std::mem::replace(&mut fields, read()?) != fields {}
        let header: JournalHeader = bytemuck::cast(fields);
        if header.committed > JOURNAL_CAPACITY - size_of::<JournalHeader>() as u64 {
            return Err(Error::Damaged("a journal is longer than any can be"));
        }
        Ok(header)
    }

    pub fn sources(&self) -> Result<u64> {
        let mut bits = [0; 8];
        self.read(SHARED + std::mem::offset_of!(Shared, sources) as u64, &mut bits).map(|()| u64::from_ne_bytes(bits))
    }

    /// Fills `out` from `position` bytes into the journal's records.
    pub fn read_records(&self, journal: JournalId, position: u64, out: &mut [u8]) -> Result<()> {
        self.read(journal.offset() + size_of::<JournalHeader>() as u64 + position, out)
    }

    /// Whether the address space whose first journal this is holds its lock.
    pub fn is_locked(&self, first: JournalId) -> Result<bool> {
        let probe = Flock {
            start: first.lock(),
            length: 1,
            pid: None,
            typ: FlockType::WriteLock,
            offset_type: FlockOffsetType::Set,
        };
        Ok(rustix::process::fcntl_getlk(&self.file, &probe).map_err(Error::system(READING))?.is_some())
    }

    /// Visits the index and value of each of the slab's first `len` counters that is not zero.
    pub fn for_each_count(
        &mut self,
        slab: SlabId,
        len: usize,
        mut visit: impl FnMut(usize, i64) -> Result<()>,
    ) -> Result<()> {
        let end = slab.offset() + len as u64 * COUNTER_BYTES;
        let mut position = slab.offset();
        while position < end {
            position = match rustix::fs::seek(&self.file, SeekFrom::Data(position)) {
                Ok(data) if data < end => data,
                Ok(_) | Err(Errno::NXIO) => break,
                Err(cause) => return Err(Error::system(READING)(cause)),
            };
            let counters = &mut self.counters[..COUNTERS_PER_READ.min(((end - position) / COUNTER_BYTES) as usize)];
            self.file.read_exact_at(bytemuck::cast_slice_mut(counters), position).map_err(Error::system(READING))?;
            let first = ((position - slab.offset()) / COUNTER_BYTES) as usize;
            for (index, &count) in counters.iter().enumerate().filter(|(_, count)| **count != 0) {
                visit(first + index, count)?;
            }
            position += size_of_val(counters) as u64;
        }
        Ok(())
    }

    pub fn release_journal(&self, journal: JournalId) {
        self.release(journal.offset(), JOURNAL_CAPACITY);
    }

    pub fn release_slab(&self, slab: SlabId) {
        self.release(slab.offset(), u64::from(SLAB_COUNTERS) * COUNTER_BYTES);
    }

    fn release(&self, offset: u64, len: u64) {
        // A sandbox that forbids this costs memory, not correctness.
        let _ = rustix::fs::fallocate(&self.file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, offset, len);
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        without_file_size_limit(|| self.file.write_all_at(bytes, offset))?.map_err(Error::system("answer the engine"))
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.file.read_exact_at(out, offset).map_err(Error::system(READING))
    }
}

impl AsFd for Store {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

/// The limit applies to memory files too, and the program must still inherit it.
fn without_file_size_limit<T>(action: impl FnOnce() -> T) -> Result<T> {
    let original = getrlimit(Resource::Fsize);
    if original.current.is_none_or(|limit| limit >= SIZE) {
        return Ok(action());
    }
    let lifted = Rlimit { current: Some(SIZE), maximum: original.maximum.map(|limit| limit.max(SIZE)) };
    setrlimit(Resource::Fsize, lifted).map_err(|_| Error::FileSizeLimit)?;
    let result = action();
    setrlimit(Resource::Fsize, original).map_err(Error::system("restore the file size limit"))?;
    Ok(result)
}
