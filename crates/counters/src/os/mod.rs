//! The real kernel. This crate has no other unsafe code.
#![allow(unsafe_code)]

mod sampler;

pub use sampler::{Sampler, Sampling};

use crate::{Counter, Kernel, Request};
use abacist_meter::perf;
use rustix::io::Errno;
use std::os::fd::OwnedFd;
use std::{fs, io};

pub struct Linux;

impl Kernel for Linux {
    fn open(&self, request: &Request) -> Result<Box<dyn Counter>, Errno> {
        Ok(Box::new(with_room(|| perf::open(request))?))
    }

    fn read(&self, path: &str) -> Result<String, Errno> {
        Ok(String::from_utf8_lossy(&fs::read(path).map_err(errno)?).trim().into())
    }

    fn list(&self, directory: &str) -> Result<Vec<String>, Errno> {
        let entries = fs::read_dir(directory).map_err(errno)?.flatten();
        let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        Ok(names)
    }
}

/// Opens a counter, raising the limit on open files if that is in the way.
fn with_room(open: impl Fn() -> Result<OwnedFd, Errno>) -> Result<OwnedFd, Errno> {
    match open() {
        Err(Errno::MFILE) if abacist_launch::raise_file_limit() => open(),
        outcome => outcome,
    }
}

fn errno(error: io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}
