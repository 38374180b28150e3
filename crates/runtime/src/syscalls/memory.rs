//! Calls that change the guest's mappings.
//!
//! Where code is involved the space stays locked throughout, so that no thread translates what is about to go.
//! Elsewhere it does not: such a call can take long, or wait for another of the guest's threads.

use super::{Call, Outcome, locking};
use crate::os::file::Fd;
use crate::os::{Errno, PAGE, page_up, sys};
use crate::space::{self, Guard, Mapping, Module};
use crate::trace::memory::mapped;
use abacist_protocol::record::Backing;
use abacist_protocol::{FileOffset, GuestAddress};
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};
use linux_raw_sys::general as k;

const ACCESS: u32 = k::PROT_READ | k::PROT_WRITE | k::PROT_EXEC;
const NOWHERE: Range<GuestAddress> = GuestAddress(0)..GuestAddress(0);

static READ_IMPLIES_EXEC: AtomicBool = AtomicBool::new(false);
static BREAK: AtomicU64 = AtomicU64::new(0);

/// `None` if the kernel will refuse the range.
fn pages(start: u64, len: u64) -> Option<Range<GuestAddress>> {
    let end = start.checked_add(len.checked_next_multiple_of(PAGE)?)?;
    start.is_multiple_of(PAGE).then_some(GuestAddress(start)..GuestAddress(end))
}

fn raw(range: &Range<GuestAddress>) -> Range<u64> {
    range.start.0..range.end.0
}

/// The engine must be able to read all code.
fn effective(protection: u64) -> u64 {
    let (read, execute) = (u64::from(k::PROT_READ), u64::from(k::PROT_EXEC));
    let implied = READ_IMPLIES_EXEC.load(Relaxed) && protection & read != 0;
    if implied || protection & execute != 0 { protection | read | execute } else { protection }
}

/// Makes a call that affects a range, and returns with the space locked again.
fn change<T>(mut space: Guard, range: &Range<GuestAddress>, adds_code: bool, call: impl FnOnce() -> T) -> (Guard, T) {
    if adds_code || space.mappings.holds_code(range) {
        space.forget_code(range);
        return (space, call());
    }
    drop(space);
    let result = call();
    (space::lock(), result)
}

/// A call whose first two arguments are a range, to be made for those parts of it that are not the engine's.
fn sparing_engine<'a>(
    call: Call<'a>,
    space: &Guard,
    range: &Range<GuestAddress>,
) -> impl FnOnce() -> Result<u64, Errno> + use<'a> {
    let parts = space.reserved.overlaps(&raw(range)).then(|| space.reserved.around(&raw(range)));
    move || match parts {
        None => call.insist(),
        Some(parts) => {
            parts.iter().try_fold(0, |_, part| call.with(0, part.start).with(1, part.end - part.start).insist())
        }
    }
}

/// Makes `mapping` one of the file behind `fd`.
fn back_with_file(mapping: &mut Mapping, fd: Fd, offset: u64, neighbour: Option<Mapping>) {
    let Ok(status) = fd.status() else { return };
    if mapping.volatile && (!status.is_regular() || fd.is_in_sysfs()) {
        mapping.is_device = true;
        space::lock().expect_device();
    }
    if !status.is_regular() {
        return;
    }
    let is_writable = fd.is_writable();
    // A shared, writable file is a JIT's buffer rather than a library.
    if !(mapping.volatile && is_writable) {
        let known = neighbour.and_then(|neighbour| neighbour.file).filter(|(module, _)| module.is_file(&status));
        let module = known.map_or_else(|| Module::of_file(fd, &status), |(module, _)| module);
        mapping.file = Some((module, FileOffset(offset)));
    }
    mapping.volatile |= is_writable;
}

pub fn map(call: &Call) -> Outcome {
    let backing = backing(call);
    let (start, len) = (place(call)?, call.arguments[1]);
    locking::lock_if_asked(call, start..start + len);
    if let Some(backing) = backing {
        mapped(call.thread, start, len, backing, (backing == Backing::FILE).then(|| call.fd(4)), 0);
    }
    Ok(start)
}

/// For a footprint. `None` for zeros that are laid over a file, as a loader does for a library's variables.
fn backing(call: &Call) -> Option<Backing> {
    let has = |flags| call.arguments[3] as u32 & flags != 0;
    let is_in_file = || space::lock().mappings.at(call.pointer(0)).is_some_and(|(_, mapping)| mapping.file.is_some());
    match () {
        _ if !has(k::MAP_ANONYMOUS) => Some(Backing::FILE),
        _ if has(k::MAP_STACK | k::MAP_GROWSDOWN) => Some(Backing::STACK),
        _ if has(k::MAP_SHARED) => Some(Backing::SHARED),
        _ => (!has(k::MAP_FIXED) || !is_in_file()).then_some(Backing::ANONYMOUS),
    }
}

fn place(call: &Call) -> Outcome {
    let [start, len, protection, flags, _, offset] = call.arguments;
    let (protection, flags) = (effective(protection), flags as u32);
    let mut mapping = Mapping::anonymous(page_up(len), protection as u32 & ACCESS);
    mapping.volatile = flags & (k::MAP_SHARED | k::MAP_STACK | k::MAP_GROWSDOWN | k::MAP_HUGETLB) != 0;
    let replaces = flags & (k::MAP_FIXED | k::MAP_FIXED_NOREPLACE) == k::MAP_FIXED;
    let has_file = flags & k::MAP_ANONYMOUS == 0;
    if !replaces && !has_file && mapping.is_plain_data() {
        return Ok(call.insist()?);
    }

    let replaced = pages(start, len).filter(|_| replaces).unwrap_or(NOWHERE);
    if has_file {
        let neighbour = space::lock().mappings.at(replaced.start).map(|(_, mapping)| mapping.clone());
        back_with_file(&mut mapping, call.fd(4), offset, neighbour);
    }
    let space = space::lock();
    if space.reserved.overlaps(&raw(&replaced)) {
        return Err(Errno::ENOMEM.into());
    }
    let adds_code = replaces && mapping.is_executable();
    let (mut space, placed) = change(space, &replaced, adds_code, || call.with(2, protection).insist());
    space.add_mapping(GuestAddress(placed?), mapping);
    Ok(placed?)
}

pub fn unmap(call: &Call) -> Outcome {
    let Some(range) = pages(call.arguments[0], call.arguments[1]) else { return call.pass_bare() };
    let mut space = space::lock();
    let unmap = sparing_engine(*call, &space, &range);
    if space.mappings.holds_code(&range) {
        space.forget_code(&range);
        unmap()?;
        space.mappings.take(&range);
        return Ok(0);
    }
    // Afterwards another thread may already have been given the same addresses.
    space.mappings.take(&range);
    drop(space);
    Ok(unmap()?)
}

pub fn protect(call: &Call) -> Outcome {
    let Some(mut range) = pages(call.arguments[0], call.arguments[1]) else { return call.pass_bare() };
    let protection = effective(call.arguments[2]);
    let access = protection as u32 & ACCESS;
    if call.number == k::__NR_pkey_mprotect && call.arguments[3] as i32 > 0 {
        space::expect_protection_keys();
    }
    let space = space::lock();
    let protect = sparing_engine(call.with(2, protection), &space, &range);
    if protection as u32 & k::PROT_GROWSDOWN != 0 {
        range.start = space.mappings.start_of_stack(range.start);
    }
    let (mut space, result) = change(space, &range, access & k::PROT_EXEC != 0, protect);
    match result {
        Ok(_) => {}
        Err(Errno::ENOMEM) => range.end = first_hole(call, &range).ok_or(Errno::ENOMEM)?,
        Err(errno) => return Err(errno.into()),
    }
    for (start, mapping) in space.mappings.take(&range) {
        space.add_mapping(start, Mapping { protection: access, ..mapping });
    }
    Ok(result?)
}

/// A call that fails for a hole in its range has acted on all that comes before.
fn first_hole(call: &Call, range: &Range<GuestAddress>) -> Option<GuestAddress> {
    let is_mapped = |pages| {
        Call { number: k::__NR_msync, arguments: [range.start.0, pages * PAGE, k::MS_ASYNC.into(), 0, 0, 0], ..*call }
            .insist()
            .is_ok()
    };
    let (mut mapped, mut too_many) = (0, Some((range.end - range.start) / PAGE).filter(|&all| !is_mapped(all))?);
    while too_many - mapped > 1 {
        let middle = mapped.midpoint(too_many);
        if is_mapped(middle) { mapped = middle } else { too_many = middle }
    }
    Some(range.start + mapped * PAGE)
}

pub fn remap(call: &Call) -> Outcome {
    let [old_start, _, new_len, ..] = call.arguments;
    move_mapping(call).inspect(|&start| mapped(call.thread, start, new_len, Backing::MOVED, None, old_start))
}

fn move_mapping(call: &Call) -> Outcome {
    let [old_start, old_len, new_len, flags, new_start, _] = call.arguments;
    let Some(old) = pages(old_start, old_len.max(1)) else { return call.pass_bare() };
    let replaced = pages(new_start, new_len).filter(|_| flags as u32 & k::MREMAP_FIXED != 0).unwrap_or(NOWHERE);
    let mut space = space::lock();
    if space.reserved.overlaps(&raw(&old)) || space.reserved.overlaps(&raw(&replaced)) {
        return Err(Errno::EFAULT.into());
    }
    if [&old, &replaced].iter().all(|range| space.mappings.overlapping(range).next().is_none()) {
        drop(space);
        return Ok(call.insist()?);
    }

    space.forget_code(&old);
    space.forget_code(&replaced);
    let (moved, new_len) = (GuestAddress(call.insist()?), page_up(new_len));
    let keeps_old = old_len == 0 || flags as u32 & k::MREMAP_DONTUNMAP != 0;
    let pieces = space.mappings.take(&old);
    for (start, mapping) in pieces.iter().filter(|_| keeps_old) {
        space.add_mapping(*start, mapping.clone());
    }
    for (start, mut mapping) in pieces {
        let room = new_len.saturating_sub(start - old.start);
        mapping.len = if start + mapping.len == old.end { room } else { mapping.len.min(room) };
        space.add_mapping(moved + (start - old.start), mapping);
    }
    Ok(moved.0)
}

fn make_volatile(space: &mut Guard, range: &Range<GuestAddress>) {
    space.forget_code(range);
    for (start, mapping) in space.mappings.take(range) {
        space.add_mapping(start, Mapping { volatile: true, ..mapping });
    }
}

pub fn advise(call: &Call) -> Outcome {
    let Some(range) = pages(call.arguments[0], call.arguments[1]) else { return call.pass_bare() };
    let mut space = space::lock();
    let advise = sparing_engine(*call, &space, &range);
    if space.mappings.holds_code(&range) {
        match call.arguments[2] as u32 {
            k::MADV_DONTNEED | k::MADV_DONTNEED_LOCKED | k::MADV_FREE | k::MADV_REMOVE | k::MADV_GUARD_INSTALL => {
                space.forget_code(&range);
                return Ok(advise()?);
            }
            k::MADV_POPULATE_WRITE => drop(space.expect_writes(&range)),
            k::MADV_WIPEONFORK => make_volatile(&mut space, &range),
            _ => {}
        }
    }
    drop(space);
    Ok(advise()?)
}

/// The engine could not lift its write protection from a sealed page.
pub fn seal(call: &Call) -> Outcome {
    let mut space = space::lock();
    if let Some(range) = pages(call.arguments[0], call.arguments[1])
        && space.mappings.overlapping(&range).any(Mapping::is_watchable)
    {
        make_volatile(&mut space, &range);
    }
    Ok(call.insist()?)
}

fn forget(space: &mut Guard, range: &Range<GuestAddress>) {
    space.forget_code(range);
    space.mappings.take(range);
}

pub fn set_break(call: &Call) -> Outcome {
    let new = call.insist()?;
    let old = core::num::NonZero::new(BREAK.swap(new, Relaxed)).map_or(new, u64::from);
    locking::lock_if_asked(call, old..new);
    mapped(call.thread, page_up(old), page_up(new).saturating_sub(page_up(old)), Backing::HEAP, None, 0);
    let freed = GuestAddress(page_up(new))..GuestAddress(page_up(old));
    if !freed.is_empty() {
        let mut space = space::lock();
        // The mappings go first, or releasing a page would try to protect memory that is gone.
        space.mappings.take(&freed);
        space.forget_code(&freed);
    }
    Ok(new)
}

pub fn attach_segment(call: &Call) -> Outcome {
    const SHM_EXEC: u64 = 0o100_000;
    let [id, _, flags, ..] = call.arguments;
    let mut space = space::lock();
    let start = GuestAddress(call.insist()?);
    let len = page_up(sys::segment_size(id).unwrap_or(0));
    let protection = effective(u64::from(if flags & SHM_EXEC != 0 { k::PROT_EXEC } else { k::PROT_READ })) as u32;
    forget(&mut space, &(start..start + len));
    space.add_mapping(start, Mapping { volatile: true, ..Mapping::anonymous(len, protection) });
    mapped(call.thread, start.0, len, Backing::SHARED, None, 0);
    Ok(start.0)
}

pub fn detach_segment(call: &Call) -> Outcome {
    let mut space = space::lock();
    call.insist()?;
    if let Some((start, mapping)) = space.mappings.at(call.pointer(0)) {
        let segment = start..start + mapping.len;
        forget(&mut space, &segment);
    }
    Ok(0)
}

pub fn set_personality(call: &Call) -> Outcome {
    const QUERY: u32 = u32::MAX;
    const FLAG: u32 = 0x40_0000;
    let (wanted, old) = (call.arguments[0] as u32, call.pass_bare()?);
    if wanted != QUERY {
        READ_IMPLIES_EXEC.store(wanted & FLAG != 0, Relaxed);
    }
    Ok(old)
}
