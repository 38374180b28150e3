//! The files in `/proc` that would describe the engine rather than the guest.

use super::{Call, Outcome, writes};
use crate::descriptors::Descriptors;
use crate::os::file::{Fd, File, Status};
use crate::os::sys::address_of;
use crate::os::{Errno, guest};
use crate::{program, space};
use alloc::{ffi::CString, format, vec::Vec};
use core::ffi::CStr;
use core::ops::Range;
use linux_raw_sys::auxvec::AT_ENTRY;
use linux_raw_sys::general as k;

/// The directory of a call's path, and which argument the path is.
pub fn path_argument(call: &Call) -> Option<(Fd, usize)> {
    match call.number {
        k::__NR_open | k::__NR_stat | k::__NR_access | k::__NR_readlink | k::__NR_statfs | k::__NR_getxattr => {
            Some((Fd::CURRENT_DIRECTORY, 0))
        }
        k::__NR_openat
        | k::__NR_openat2
        | k::__NR_newfstatat
        | k::__NR_statx
        | k::__NR_faccessat
        | k::__NR_faccessat2
        | k::__NR_readlinkat
        | k::__NR_linkat => Some((call.fd(0), 1)),
        _ => None,
    }
}

/// What comes before the last component of a path, if that is `name`.
fn directory_of<'a>(path: &'a CStr, name: &str) -> Option<&'a [u8]> {
    path.to_bytes().strip_suffix(name.as_bytes()).filter(|rest| rest.is_empty() || rest.ends_with(b"/"))
}

/// If a path is the `exe` link of a process that runs under the engine, a link to that process's program.
fn redirect(descriptors: &Descriptors, directory: Fd, path: &CStr) -> Option<CString> {
    let process = directory_of(path, "exe")?;
    let link = CString::new([process, format!("fd/{}", descriptors.program().0).as_bytes()].concat()).ok()?;
    (is_engine(descriptors, directory, path) && directory.status_at(&link, 0).is_ok()).then_some(link)
}

fn is_engine(descriptors: &Descriptors, directory: Fd, path: &CStr) -> bool {
    let is_same = |file: Status| descriptors.engine().status().is_ok_and(|engine| engine.identity() == file.identity());
    directory.status_at(path, 0).is_ok_and(is_same)
}

/// An exec may also reach the `exe` link by way of another.
pub fn redirect_exec(descriptors: &Descriptors, directory: Fd, path: &CStr) -> Option<CString> {
    let is_by_detour = || directory_of(path, "abacist-engine").is_none() && is_engine(descriptors, directory, path);
    redirect(descriptors, directory, path).or_else(|| is_by_detour().then(|| descriptors.program().link()))
}

pub fn pass(call: &Call) -> Outcome {
    let Some((directory, index)) = path_argument(call).filter(|&(_, index)| call.arguments[index] != 0) else {
        return call.pass();
    };
    let Ok(path) = guest::read_path(call.pointer(index)) else { return call.pass() };
    let link = redirect(&call.thread.descriptors.borrow(), directory, &path);
    let result = link.as_deref().map_or(*call, |link| call.with(index, address_of(link))).pass()?;

    if matches!(call.number, k::__NR_open | k::__NR_openat | k::__NR_openat2) {
        let opened = Fd::from_argument(result);
        if directory_of(&path, "mem").is_some() && opened.is_in_proc() {
            writes::expect_memory_file();
        } else if directory_of(&path, "auxv").is_some() && is_engines_vector(opened) {
            let vector = File::with_contents(c"auxv", program::auxiliary_vector());
            let _ = vector.and_then(|vector| vector.fd().replace(opened, opened.closes_on_exec()));
        }
    }
    Ok(result)
}

fn is_engines_vector(file: Fd) -> bool {
    let mut entries = [[0u64; 2]; 64];
    file.is_in_proc()
        && file.read_at(bytemuck::bytes_of_mut(&mut entries), 0).is_ok()
        && entries.iter().any(|&[key, value]| key == AT_ENTRY.into() && value == program::engine_entry())
}

pub fn get_auxiliary_vector(call: &Call) -> Outcome {
    let (len, vector) = (call.pass()?, program::auxiliary_vector());
    space::write_guest(call.pointer(1), &vector[..vector.len().min(call.arguments[2] as usize)])?;
    Ok(len)
}

pub fn read_memory_map() -> Result<Vec<u8>, Errno> {
    Fd::CURRENT_DIRECTORY.open_at(c"/proc/self/maps", k::O_RDONLY)?.fd().read_to_end()
}

/// Each line of a memory map, with its addresses.
pub fn mapped_lines(maps: &[u8]) -> impl Iterator<Item = (Range<u64>, &[u8])> {
    maps.split(|&byte| byte == b'\n').filter_map(|line| {
        let mut bounds =
            line.split(|byte| b"- ".contains(byte)).map(|hex| u64::from_str_radix(str::from_utf8(hex).ok()?, 16).ok());
        Some((bounds.next()??..bounds.next()??, line))
    })
}
