//! Works out what an exec would start, and whether the engine can start it instead.

use super::elf::Elf;
use super::script;
use crate::os::file::{Fd, File, Status};
use crate::os::{Errno, sys};
use abacist_protocol::record::Obstacle;
use alloc::{ffi::CString, format, vec::Vec};
use core::ffi::CStr;
use linux_raw_sys::general as k;

/// The kernel follows this many `#!` lines.
const MOST_SCRIPTS: usize = 5;

/// A file, as `execveat` names it.
pub struct Target {
    pub directory: Fd,
    pub path: CString,
    /// What to open in place of the path.
    pub link: Option<CString>,
    pub flags: u32,
}

pub struct Plan {
    pub program: File,
    pub loader: Option<File>,
    /// What the program is told that it was started by.
    pub name: CString,
    /// What the process will be called.
    pub title: Vec<u8>,
    /// For a script, what takes the place of the first argument.
    pub leading_arguments: Vec<CString>,
}

pub struct Refusal {
    pub reason: Obstacle,
    pub errno: Errno,
    /// The file at fault.
    pub path: CString,
}

impl From<Errno> for Refusal {
    fn from(errno: Errno) -> Self {
        let reason = if errno == Errno::EMFILE { Obstacle::NO_HANDOFF } else { Obstacle::ERRNO };
        Self { reason, errno, path: CString::default() }
    }
}

impl From<Obstacle> for Refusal {
    fn from(reason: Obstacle) -> Self {
        Self { reason, errno: Errno::ENOEXEC, path: CString::default() }
    }
}

fn string(bytes: impl Into<Vec<u8>>) -> CString {
    CString::new(bytes).unwrap_or_default()
}

impl Target {
    pub fn at(path: CString) -> Self {
        Self { directory: Fd::CURRENT_DIRECTORY, path, link: None, flags: 0 }
    }

    fn is_relative_to_descriptor(&self) -> bool {
        self.directory != Fd::CURRENT_DIRECTORY && !self.path.to_bytes().starts_with(b"/")
    }

    pub fn name(&self) -> CString {
        if !self.is_relative_to_descriptor() {
            return self.path.clone();
        }
        let separator = if self.path.is_empty() { "" } else { "/" };
        string([format!("/dev/fd/{}{separator}", self.directory.0).as_bytes(), self.path.to_bytes()].concat())
    }

    fn open(&self) -> Result<(File, Status), Refusal> {
        let (directory, path) = (self.directory, self.link.as_ref().unwrap_or(&self.path));
        let status = directory.status_at(path, self.flags)?;
        if !status.is_regular() {
            return Err(Errno::EACCES.into());
        }
        directory.may_execute_at(path, self.flags)?;
        let opened = match path.is_empty() {
            // The descriptor may not be open for reading.
            true => directory.open_at(&directory.link(), k::O_RDONLY).or_else(|_| directory.duplicate(0)),
            false => directory.open_at(path, k::O_RDONLY | k::O_NONBLOCK),
        };
        match opened {
            Ok(file) if file.fd().is_busy() => Err(Errno::ETXTBSY.into()),
            Ok(file) => Ok((file, status)),
            Err(Errno::EACCES) => Err(Obstacle::UNREADABLE.into()),
            Err(errno) => Err(errno.into()),
        }
    }
}

fn gains_privileges(file: Fd, status: &Status) -> bool {
    const MOUNTED_NOSUID: u64 = 2;
    let (mode, (user, group)) = (status.0.st_mode, sys::identity());
    let changes_identity = mode & k::S_ISUID != 0 && status.0.st_uid != user
        || mode & k::S_ISGID != 0 && mode & k::S_IXGRP != 0 && status.0.st_gid != group;
    (changes_identity || user != 0 && file.has_capabilities())
        && !sys::cannot_gain_privileges()
        && file.file_system().is_ok_and(|(_, flags)| flags & MOUNTED_NOSUID == 0)
}

fn blaming<T>(path: &CStr, action: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
    action().map_err(|refusal| Refusal {
        path: if refusal.path.is_empty() { path.into() } else { refusal.path },
        ..refusal
    })
}

fn open_loader(program: Fd, status: &Status) -> Result<Option<File>, Refusal> {
    let elf = Elf::read(program, status.size())?;
    if gains_privileges(program, status) {
        return Err(Obstacle::PRIVILEGED.into());
    }
    let Some(path) = elf.interpreter(program)? else { return Ok(None) };
    blaming(&path, || {
        let (loader, status) = Target::at(path.clone()).open()?;
        Elf::read(loader.fd(), status.size())?;
        Ok(Some(loader))
    })
}

pub fn inspect(target: &Target) -> Result<Plan, Refusal> {
    let name = target.name();
    let (mut path, mut leading_arguments) = (name.clone(), Vec::new());
    let (mut file, mut status) = blaming(&path, || target.open())?;
    let mut head = [0; script::HEAD_LEN];
    for scripts in 0.. {
        head.fill(0);
        blaming(&path, || Ok(file.fd().read_at(&mut head, 0)?))?;
        let Some((interpreter, argument)) = script::interpreter(&head) else { break };
        if scripts == MOST_SCRIPTS {
            return blaming(&name, || Err(Errno::ELOOP.into()));
        } else if target.is_relative_to_descriptor() && target.directory.closes_on_exec() {
            // The interpreter could not open the script.
            return Err(Errno::ENOENT.into());
        }
        let script = core::mem::replace(&mut path, string(interpreter));
        let own_name = ..leading_arguments.len().min(1);
        leading_arguments
            .splice(own_name, [Some(path.clone()), argument.map(string), Some(script)].into_iter().flatten());
        (file, status) = blaming(&path, || Target::at(path.clone()).open())?;
    }

    let loader = blaming(&path, || open_loader(file.fd(), &status))?;
    let titled = if target.path.is_empty() { file.fd().path().unwrap_or_default() } else { name.to_bytes().into() };
    let titled = titled.strip_suffix(b" (deleted)").filter(|_| status.0.st_nlink == 0).unwrap_or(&titled);
    let title = titled.rsplit(|&byte| byte == b'/').next().unwrap_or_default().into();
    Ok(Plan { program: file, loader, name, title, leading_arguments })
}
