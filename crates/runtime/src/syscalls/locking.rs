//! `mlockall`, for the guest's memory alone. The kernel would fill the engine's reservations with pages, or count
//! them against the limit.

use super::{Call, Outcome, mapped_lines, read_memory_map};
use crate::os::sys::{self, Errno};
use crate::space;
use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;
use linux_raw_sys::general as k;

/// The flags of the last `mlockall`.
static FLAGS: AtomicU32 = AtomicU32::new(0);

fn lock(call: &Call, range: Range<u64>) -> Result<u64, Errno> {
    let flags = if FLAGS.load(Relaxed) & k::MCL_ONFAULT != 0 { k::MLOCK_ONFAULT } else { 0 };
    Call { number: k::__NR_mlock2, arguments: [range.start, range.end - range.start, flags.into(), 0, 0, 0], ..*call }
        .insist()
}

pub fn lock_all(call: &Call) -> Outcome {
    let flags = call.arguments[0] as u32;
    if flags & !(k::MCL_CURRENT | k::MCL_FUTURE | k::MCL_ONFAULT) != 0 || flags & !k::MCL_ONFAULT == 0 {
        return Err(Errno::EINVAL.into());
    }
    let limit = if sys::has_capability(k::CAP_IPC_LOCK) { u64::MAX } else { sys::limit(k::RLIMIT_MEMLOCK).soft };
    let maps = if flags & k::MCL_CURRENT != 0 { read_memory_map().or(Err(Errno::ENOMEM))? } else { Vec::new() };
    let space = space::lock();
    let own: Vec<_> = mapped_lines(&maps).flat_map(|(range, _)| space.reserved.around(&range)).collect();
    drop(space);
    if limit == 0 {
        return Err(Errno::EPERM.into());
    } else if own.iter().map(|range| range.end - range.start).sum::<u64>() > limit {
        return Err(Errno::ENOMEM.into());
    }
    FLAGS.store(flags, Relaxed);
    // As in the kernel, a range that cannot be filled is no error.
    own.into_iter().for_each(|range| _ = lock(call, range));
    Ok(0)
}

/// Also for the child of a fork.
pub fn stop_locking() {
    FLAGS.store(0, Relaxed);
}

/// For memory that has just been mapped.
pub fn lock_if_asked(call: &Call, range: Range<u64>) {
    if FLAGS.load(Relaxed) & k::MCL_FUTURE != 0 && !range.is_empty() {
        let _ = lock(call, range);
    }
}
