//! Something that holds code.

use crate::JIT;
use crate::elf::{self, Elf};
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::SystemTime;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Module {
    File {
        path: PathBuf,
        identity: FileIdentity,
    },
    Vdso(Box<[u8]>),
    /// A process's code that no file holds. Its offsets are addresses. A perf map older than `since` is another
    /// process's.
    Jit {
        pid: u64,
        since: SystemTime,
    },
}

impl Module {
    /// The file that `path` names now.
    pub fn at(path: impl Into<PathBuf>) -> std::io::Result<Self> {
        let path = path.into();
        Ok(Self::File { identity: (&path.metadata()?).into(), path })
    }

    pub fn name(&self) -> &OsStr {
        match self {
            Self::File { path, .. } => path.as_os_str(),
            Self::Vdso(_) => "[vdso]".as_ref(),
            Self::Jit { .. } => JIT.as_ref(),
        }
    }

    /// The error says why it cannot be read.
    pub fn open(&self) -> Result<Elf<'_>, &'static str> {
        let elf = match self {
            Self::Vdso(bytes) => Elf::from_bytes(bytes),
            Self::File { path, identity } => match elf::open_regular_file(path) {
                Some((file, metadata)) if FileIdentity::from(&metadata) == *identity => {
                    Elf::from_file(file, metadata.len())
                }
                _ => return Err("the file that ran was changed or removed, or cannot be read"),
            },
            Self::Jit { .. } => None,
        };
        elf.ok_or("it is not an ELF file")
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileIdentity {
    pub device: u64,
    pub inode: u64,
    pub size: u64,
    pub modified_ns: u64,
}

impl From<&Metadata> for FileIdentity {
    fn from(file: &Metadata) -> Self {
        let modified_ns = file.mtime().wrapping_mul(1_000_000_000).wrapping_add(file.mtime_nsec()) as u64;
        Self { device: file.dev(), inode: file.ino(), size: file.size(), modified_ns }
    }
}
