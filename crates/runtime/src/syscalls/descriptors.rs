//! Calls that could show the engine's descriptors to the guest, or take them away.

use super::{Call, Outcome};
use crate::os::file::Fd;
use crate::os::guest;
use crate::os::sys::{self, Errno};
use crate::{journal, repeatable, space};
use alloc::sync::Arc;
use alloc::{ffi::CString, format, vec, vec::Vec};
use core::ffi::CStr;
use linux_raw_sys::general as k;

/// To the guest those numbers are not open.
#[inline]
pub fn refuse_hidden(call: &Call) -> Result<(), Errno> {
    let acts_on_first_argument = || {
        matches!(
            call.number,
            k::__NR_close
                | k::__NR_dup
                | k::__NR_dup2
                | k::__NR_dup3
                | k::__NR_fcntl
                | k::__NR_ioctl
                | k::__NR_flock
                | k::__NR_fstat
                | k::__NR_newfstatat
                | k::__NR_statx
                | k::__NR_fstatfs
                | k::__NR_lseek
                | k::__NR_read
                | k::__NR_readv
                | k::__NR_pread64
                | k::__NR_write
                | k::__NR_writev
                | k::__NR_pwrite64
                | k::__NR_ftruncate
                | k::__NR_fallocate
                | k::__NR_fsync
                | k::__NR_fchmod
                | k::__NR_fchown
                | k::__NR_fchdir
                | k::__NR_getsockname
                | k::__NR_getsockopt
        )
    };
    if call.thread.descriptors.borrow().hides(call.fd(0)) && acts_on_first_argument() {
        Err(Errno::EBADF)
    } else {
        Ok(())
    }
}

pub fn duplicate_onto(call: &Call) -> Outcome {
    let (descriptors, target) = (call.thread.descriptors.borrow(), call.fd(1));
    if descriptors.hides(target) && target.argument() < sys::limit(k::RLIMIT_NOFILE).soft {
        // All other uses of the store's number hold this lock.
        let _space = space::lock();
        let mut moved = Ok(());
        journal::lock().across_unlocking(|| {
            moved = descriptors.vacate(target);
            descriptors.store()
        });
        moved?;
    }
    call.pass_bare()
}

/// Runs a call that gives the thread a descriptor table of its own.
fn unsharing(call: &Call, unshare: impl FnOnce() -> Result<u64, Errno>) -> Outcome {
    let _space = space::lock();
    let mut result = Ok(0);
    journal::lock().across_unlocking(|| {
        result = unshare();
        call.thread.store()
    });
    result?;
    call.thread.descriptors.replace_with(|shared| Arc::new(shared.copy()));
    Ok(0)
}

pub fn unshare(call: &Call) -> Outcome {
    if call.arguments[0] & u64::from(k::CLONE_FILES) == 0 { call.pass() } else { unsharing(call, || call.insist()) }
}

pub fn close_range(call: &Call) -> Outcome {
    const UNSHARE: u64 = 2;
    let (first, last) = (u64::from(call.arguments[0] as u32), u64::from(call.arguments[1] as u32));
    let close_around_hidden = || {
        let mut hidden = call.thread.descriptors.borrow().all().map(Fd::argument);
        hidden.sort_unstable();
        // A range that holds nothing lets the kernel check the flags, and act on them.
        call.with(0, u32::MAX.into()).with(1, u32::MAX.into()).insist()?;
        let mut from = first;
        for end in hidden.into_iter().filter(|number| (first..=last).contains(number)).chain([last + 1]) {
            if from < end {
                call.with(0, from).with(1, end - 1).insist()?;
            }
            from = end + 1;
        }
        Ok(0)
    };
    match call.arguments[2] & UNSHARE {
        _ if first > last => Err(Errno::EINVAL.into()),
        0 => Ok(close_around_hidden()?),
        _ => unsharing(call, close_around_hidden),
    }
}

/// Whether `name`, in a directory of `/proc` that lists descriptors, is one of the engine's.
fn is_hidden_entry(call: &Call, name: &CStr) -> bool {
    let Some(fd) = name.to_str().ok().and_then(|name| name.parse().ok()).map(Fd) else { return false };
    let identity = |status: Result<crate::os::file::Status, _>| status.ok().map(|status| status.identity());
    call.thread.descriptors.borrow().hides(fd)
        && call.fd(0).is_in_proc()
        && identity(call.fd(0).status_at(&CString::new(format!("../fd/{}", fd.0)).unwrap_or_default(), 0))
            == identity(fd.status())
}

pub fn list_directory(call: &Call) -> Outcome {
    const LENGTH_AT: usize = 16;
    const RENAMED_LEN: usize = 32;
    let name_at = if call.number == k::__NR_getdents { 18 } else { 19 };
    loop {
        let len = call.pass()?;
        let mut listing = vec![0; len as usize];
        guest::read_bytes(call.pointer(1), &mut listing)?;
        let has_room = listing.len() + RENAMED_LEN <= call.arguments[2] as u32 as usize;
        let (mut rest, mut shown) = (&listing[..], Vec::with_capacity(listing.len()));
        while let Some(&[low, high]) = rest.get(LENGTH_AT..LENGTH_AT + 2)
            && let Some((entry, following)) =
                rest.split_at_checked(usize::from(u16::from_le_bytes([low, high])).max(name_at))
        {
            let name = CStr::from_bytes_until_nul(&entry[name_at..]).unwrap_or_default();
            if let Some(fixed) = repeatable::fixed_name_of_thread(call.fd(0), name).filter(|_| has_room) {
                let mut renamed = [0; RENAMED_LEN];
                renamed[..name_at].copy_from_slice(&entry[..name_at]);
                renamed[name_at..][..fixed.len()].copy_from_slice(fixed.as_bytes());
                // The older call has the file's type in the last byte.
                (renamed[LENGTH_AT], renamed[RENAMED_LEN - 1]) = (RENAMED_LEN as u8, entry[entry.len() - 1]);
                shown.extend(renamed);
            } else if !is_hidden_entry(call, name) {
                shown.extend_from_slice(entry);
            }
            rest = following;
        }
        if shown == listing {
            return Ok(len);
        } else if !shown.is_empty() {
            space::write_guest(call.pointer(1), &shown)?;
            return Ok(shown.len() as u64);
        }
    }
}
