//! Files and descriptors.

use super::sys::{Errno, address_of, address_of_mut, raw};
use abacist_protocol::GuestAddress;
use alloc::{ffi::CString, format, vec::Vec};
use core::ffi::CStr;
use core::mem::MaybeUninit;
use linux_raw_sys::general as k;

pub const PATH_MAX: usize = k::PATH_MAX as usize;

/// A descriptor that someone else closes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fd(pub i32);

/// Closes its descriptor when dropped.
pub struct File(Fd);

#[derive(Clone, Copy)]
pub struct Status(pub k::stat);

impl Status {
    pub fn identity(&self) -> (u64, u64) {
        (self.0.st_dev, self.0.st_ino)
    }

    pub fn is_regular(&self) -> bool {
        self.0.st_mode & k::S_IFMT == k::S_IFREG
    }

    pub fn size(&self) -> u64 {
        self.0.st_size as u64
    }
}

impl Fd {
    pub const CURRENT_DIRECTORY: Self = Self(k::AT_FDCWD);

    pub fn from_argument(argument: u64) -> Self {
        Self(argument as i32)
    }

    pub fn argument(self) -> u64 {
        self.0 as u64
    }

    pub fn open_at(self, path: &CStr, flags: u32) -> Result<File, Errno> {
        raw(k::__NR_openat, [self.argument(), address_of(path), (flags | k::O_CLOEXEC).into()]).map(File::adopt)
    }

    pub fn status_at(self, path: &CStr, flags: u32) -> Result<Status, Errno> {
        let mut status = MaybeUninit::<k::stat>::zeroed();
        raw(k::__NR_newfstatat, [self.argument(), address_of(path), address_of_mut(&mut status), flags.into()])?;
        // SAFETY: it holds only integers, and started as zeros.
        Ok(Status(unsafe { status.assume_init() }))
    }

    pub fn status(self) -> Result<Status, Errno> {
        self.status_at(c"", k::AT_EMPTY_PATH)
    }

    /// Whether the effective user may execute the file, its mount's `noexec` included.
    pub fn may_execute_at(self, path: &CStr, flags: u32) -> Result<(), Errno> {
        let arguments = [self.argument(), address_of(path), k::X_OK.into(), (flags | k::AT_EACCESS).into()];
        match raw(k::__NR_faccessat2, arguments) {
            // Old kernels and sandboxes have only the call that takes no flags.
            Err(Errno::ENOSYS | Errno::EPERM) if path.is_empty() => Ok(()),
            Err(Errno::ENOSYS | Errno::EPERM) => raw(k::__NR_faccessat, arguments).map(drop),
            other => other.map(drop),
        }
    }

    /// Whether someone has the file open for writing, where the kernel can tell without executing it.
    pub fn is_busy(self) -> bool {
        let (flags, arguments) = (k::AT_EMPTY_PATH | k::AT_EXECVE_CHECK, [address_of(c""), 0]);
        let arguments = [self.argument(), address_of(c""), address_of(&arguments), 0, flags.into()];
        raw(k::__NR_execveat, arguments) == Err(Errno::ETXTBSY)
    }

    /// Executes a file, or with an empty path this descriptor. Returns only if that fails.
    pub fn execute_at(self, path: &CStr, arguments: u64, environment: GuestAddress) -> Errno {
        let arguments = [self.argument(), address_of(path), arguments, environment.0, k::AT_EMPTY_PATH.into()];
        raw(k::__NR_execveat, arguments).err().unwrap_or(Errno::ENOEXEC)
    }

    pub fn has_capabilities(self) -> bool {
        raw(k::__NR_fgetxattr, [self.argument(), address_of(c"security.capability")]).is_ok()
    }

    /// The file system's magic number and mount flags.
    pub fn file_system(self) -> Result<(u64, u64), Errno> {
        let mut statfs = [0u64; 15];
        raw(k::__NR_fstatfs, [self.argument(), address_of_mut(&mut statfs)])?;
        Ok((statfs[0], statfs[10]))
    }

    pub fn is_in_proc(self) -> bool {
        self.file_system().is_ok_and(|(magic, _)| magic == k::PROC_SUPER_MAGIC.into())
    }

    pub fn is_in_sysfs(self) -> bool {
        self.file_system().is_ok_and(|(magic, _)| magic == k::SYSFS_MAGIC.into())
    }

    /// The name under which `/proc` shows this descriptor.
    pub fn link(self) -> CString {
        CString::new(format!("/proc/thread-self/fd/{}", self.0)).unwrap_or_default()
    }

    pub fn path(self) -> Result<Vec<u8>, Errno> {
        let (link, mut path) = (self.link(), [0; PATH_MAX]);
        let len = raw(k::__NR_readlink, [address_of(link.as_c_str()), address_of_mut(&mut path), PATH_MAX as u64])?;
        Ok(path[..len as usize].to_vec())
    }

    pub fn read(self, buffer: &mut [u8]) -> Result<usize, Errno> {
        raw(k::__NR_read, [self.argument(), address_of_mut(buffer), buffer.len() as u64]).map(|len| len as usize)
    }

    pub fn read_to_end(self) -> Result<Vec<u8>, Errno> {
        let (mut contents, mut chunk) = (Vec::new(), [0; PATH_MAX]);
        while let len @ 1.. = self.read(&mut chunk)? {
            contents.extend_from_slice(&chunk[..len]);
        }
        Ok(contents)
    }

    pub fn read_at(self, buffer: &mut [u8], offset: u64) -> Result<usize, Errno> {
        let arguments = [self.argument(), address_of_mut(buffer), buffer.len() as u64, offset];
        raw(k::__NR_pread64, arguments).map(|len| len as usize)
    }

    pub fn write(self, bytes: &[u8]) -> Result<(), Errno> {
        raw(k::__NR_write, [self.argument(), address_of(bytes), bytes.len() as u64]).map(drop)
    }

    pub fn position(self) -> Result<u64, Errno> {
        raw(k::__NR_lseek, [self.argument(), 0, k::SEEK_CUR.into()])
    }

    fn control(self, command: u32, argument: u64) -> Result<u64, Errno> {
        raw(k::__NR_fcntl, [self.argument(), command.into(), argument])
    }

    pub fn is_writable(self) -> bool {
        self.control(k::F_GETFL, 0).is_ok_and(|flags| flags as u32 & k::O_ACCMODE != k::O_RDONLY)
    }

    pub fn blocks(self) -> bool {
        self.control(k::F_GETFL, 0).is_ok_and(|flags| flags as u32 & k::O_NONBLOCK == 0)
    }

    /// One that is a `timeval`.
    pub fn socket_option(self, option: u32) -> [u64; 2] {
        const SOCKET_LEVEL: u64 = 1;
        let (mut value, mut len) = ([0u64; 2], 16u32);
        let _ = raw(
            k::__NR_getsockopt,
            [self.argument(), SOCKET_LEVEL, option.into(), address_of_mut(&mut value), address_of_mut(&mut len)],
        );
        value
    }

    pub fn closes_on_exec(self) -> bool {
        self.control(k::F_GETFD, 0).is_ok_and(|flags| flags as u32 & k::FD_CLOEXEC != 0)
    }

    pub fn set_close_on_exec(self, closes: bool) {
        let _ = self.control(k::F_SETFD, closes.into());
    }

    /// A copy at the lowest free number from `lowest` up, which survives an exec.
    pub fn duplicate(self, lowest: i32) -> Result<File, Errno> {
        self.control(k::F_DUPFD, lowest as u64).map(File::adopt)
    }

    /// Makes `other` a copy of this descriptor.
    pub fn replace(self, other: Self, close_on_exec: bool) -> Result<(), Errno> {
        let flags = if close_on_exec { k::O_CLOEXEC } else { 0 };
        raw(k::__NR_dup3, [self.argument(), other.argument(), flags.into()]).map(drop)
    }

    fn lock_command(self, command: u32, kind: u32, byte: u64, len: u64) -> Result<u32, Errno> {
        let mut lock = k::flock { l_type: kind as i16, l_whence: 0, l_start: byte as i64, l_len: len as i64, l_pid: 0 };
        self.control(command, address_of_mut(&mut lock))?;
        Ok(lock.l_type as u32)
    }

    pub fn lock_shared(self, byte: u64) -> Result<(), Errno> {
        self.lock_command(k::F_SETLK, k::F_RDLCK, byte, 1).map(drop)
    }

    pub fn unlock_all(self) {
        let _ = self.lock_command(k::F_SETLK, k::F_UNLCK, 0, 0);
    }

    pub fn is_unlocked(self, byte: u64) -> bool {
        self.lock_command(k::F_GETLK, k::F_WRLCK, byte, 1) == Ok(k::F_UNLCK)
    }
}

impl File {
    pub fn adopt(fd: u64) -> Self {
        Self(Fd::from_argument(fd))
    }

    /// The reading and the writing end.
    pub fn pipe() -> Result<(Self, Self), Errno> {
        let mut ends = [0i32; 2];
        raw(k::__NR_pipe2, [address_of_mut(&mut ends)])?;
        Ok((Self(Fd(ends[0])), Self(Fd(ends[1]))))
    }

    /// A file in memory with these contents, positioned at its start.
    pub fn with_contents(name: &CStr, bytes: &[u8]) -> Result<Self, Errno> {
        let file = raw(k::__NR_memfd_create, [address_of(name), k::MFD_CLOEXEC.into()]).map(Self::adopt)?;
        raw(k::__NR_pwrite64, [file.0.argument(), address_of(bytes), bytes.len() as u64, 0])?;
        Ok(file)
    }

    pub fn fd(&self) -> Fd {
        self.0
    }

    pub fn keep(self) -> Fd {
        core::mem::ManuallyDrop::new(self).0
    }
}

impl Drop for File {
    fn drop(&mut self) {
        let _ = raw(k::__NR_close, [self.0.argument()]);
    }
}
