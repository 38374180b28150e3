//! Reads a stopped or sleeping thread's memory, a piece at a time.

use abacist_unwind::Stack;
use std::fs::File;
use std::os::unix::fs::FileExt;

const PIECE: usize = 4096;

pub struct Memory<'a> {
    /// `/proc/PID/mem`.
    file: Option<&'a File>,
    start: u64,
    len: usize,
    bytes: [u8; PIECE],
}

impl<'a> Memory<'a> {
    pub fn new(file: Option<&'a File>) -> Self {
        Self { file, start: 0, len: 0, bytes: [0; PIECE] }
    }

    fn cached(&self, address: u64) -> Option<u64> {
        let rest = self.bytes[..self.len].get(address.checked_sub(self.start)? as usize..)?;
        Some(u64::from_ne_bytes(*rest.first_chunk()?))
    }
}

impl Stack for Memory<'_> {
    fn word(&mut self, address: u64) -> Option<u64> {
        self.cached(address).or_else(|| {
            self.start = address - address % PIECE as u64;
            self.len = self.file?.read_at(&mut self.bytes, self.start).unwrap_or(0);
            self.cached(address)
        })
    }
}
