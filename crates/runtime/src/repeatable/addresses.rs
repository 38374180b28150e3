//! The engine chooses every address of the guest's, which needs no `personality` and no particular kernel.
//!
//! From low to high: the stack, the break, mappings that go downwards, and the engine, which must be near the
//! libraries. All lie where a position-independent program may, which the sanitizers leave alone. The stack comes
//! first because the C library searches `/proc/self/maps` for it, and would otherwise read the paths of files.

use super::{Usual, Vacancies, with_state};
use crate::os::{Errno, PAGE, page_down, page_up, sys};
use crate::space;
use crate::syscalls::{Call, Failure, Outcome, mapped_lines, read_memory_map};
use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;
use linux_raw_sys::general as k;

pub(super) const TOP_OF_STACK: u64 = 0x5550_0000_0000;
const ROOM_FOR_STACK: u64 = 1 << 36;
const BREAK_AREA: Range<u64> = 0x5560_0000_0000..0x5570_0000_0000;
pub const START_OF_ENGINE: u64 = 0x5670_0000_0000;
pub const END_OF_ENGINE: u64 = START_OF_ENGINE + (7 << 28);
/// For `MAP_32BIT`: below the engine's tables.
const LOW_CEILING: u64 = 0x7000_0000;
const USER_SPACE: Range<u64> = 1 << 16..(1 << 47) - PAGE;
const ANONYMOUS: u32 = k::MAP_PRIVATE | k::MAP_ANONYMOUS;

static BREAK: AtomicU64 = AtomicU64::new(BREAK_AREA.start);

/// Before the program is loaded.
pub fn guest_room() -> Vacancies {
    let mut room = Vacancies::of(USER_SPACE);
    [TOP_OF_STACK - ROOM_FOR_STACK..BREAK_AREA.end, START_OF_ENGINE..END_OF_ENGINE]
        .into_iter()
        .for_each(|range| room.occupy(range));
    room
}

/// `/proc/self/maps` without what the kernel placed, which is all the engine's, and with the kernel's labels.
pub fn memory_map() -> Option<Vec<u8>> {
    let (maps, space) = (read_memory_map().ok()?, space::lock());
    let mut shown = Vec::new();
    for (range, line) in mapped_lines(&maps).filter(|(range, _)| range.end <= USER_SPACE.end) {
        if !space.repeatable.vacancies.hold(&range) && !space.reserved.overlaps(&range) {
            let label = match range {
                Range { end: TOP_OF_STACK, .. } => " [stack]\n",
                Range { start, .. } if start == BREAK_AREA.start => " [heap]\n",
                _ => "\n",
            };
            shown.extend([line, label.as_bytes()].concat());
        }
    }
    Some(shown)
}

fn pages(start: u64, len: u64) -> Range<u64> {
    start..start.saturating_add(page_up(len))
}

/// Occupies the room at `hint` if it is free, or else the highest.
fn choose(hint: u64, len: u64, ceiling: u64) -> Option<Range<u64>> {
    let hinted = pages(page_down(hint), len);
    with_state(|state| {
        let ceiling = if hint >= USER_SPACE.start && state.vacancies.hold(&hinted) { hinted.end } else { ceiling };
        state.vacancies.take_below(ceiling, page_up(len)).map(|start| pages(start, len))
    })
}

/// Makes a call `at` a chosen room. If the kernel refuses that, the guest's own call decides, and gives its own error.
fn place(
    call: &Call,
    usual: Usual,
    room: Option<Range<u64>>,
    len: u64,
    at: impl FnOnce(u64, Usual) -> Outcome,
) -> Outcome {
    if let Some(room) = room {
        match at(room.start, usual) {
            Ok(start) => return Ok(start),
            Err(Failure::Error(Errno::EEXIST)) => {}
            Err(_) => with_state(|state| state.vacancies.vacate(room)),
        }
    }
    usual(call).inspect(|&start| with_state(|state| state.vacancies.occupy(pages(start, len))))
}

fn anonymous<'a>(call: &Call<'a>, range: Range<u64>, protection: u32) -> Call<'a> {
    let flags = ANONYMOUS | k::MAP_FIXED_NOREPLACE;
    let arguments = [range.start, range.end - range.start, protection.into(), flags.into(), u64::MAX, 0];
    Call { number: k::__NR_mmap, arguments, ..*call }
}

fn unmapping<'a>(call: &Call<'a>, range: Range<u64>) -> Call<'a> {
    Call { number: k::__NR_munmap, arguments: [range.start, range.end - range.start, 0, 0, 0, 0], ..*call }
}

pub fn map(call: &Call, usual: Usual) -> Outcome {
    let [hint, len, _, flags, ..] = call.arguments;
    let has = |flag: u32| flags & u64::from(flag) != 0;
    let ceiling = if has(k::MAP_32BIT) { LOW_CEILING } else { START_OF_ENGINE };
    let room = if has(k::MAP_FIXED | k::MAP_FIXED_NOREPLACE) { None } else { choose(hint, len, ceiling) };
    place(call, usual, room, len, |start, usual| {
        usual(&call.with(0, start).with(3, flags | u64::from(k::MAP_FIXED_NOREPLACE)))
    })
}

pub fn unmap(call: &Call, usual: Usual) -> Outcome {
    usual(call).inspect(|_| with_state(|state| state.vacancies.vacate(pages(call.arguments[0], call.arguments[1]))))
}

pub fn remap(call: &Call, usual: Usual) -> Outcome {
    let [old_start, old_len, new_len, flags, ..] = call.arguments;
    let keeps_old = flags & u64::from(k::MREMAP_DONTUNMAP) != 0;
    let may_move = flags as u32 & !k::MREMAP_DONTUNMAP == k::MREMAP_MAYMOVE;
    let in_place = match (may_move, keeps_old) {
        (false, _) => usual(call),
        (true, false) => usual(&call.with(3, 0)),
        (true, true) => Err(Errno::ENOMEM.into()),
    };
    let start = match in_place {
        Err(Failure::Error(Errno::ENOMEM)) if may_move => {
            place(call, usual, choose(0, new_len, START_OF_ENGINE), new_len, |start, usual| {
                // This call replaces whatever is there, so the room must be proved empty.
                anonymous(call, pages(start, new_len), k::PROT_NONE).insist()?;
                usual(&call.with(3, flags | u64::from(k::MREMAP_FIXED)).with(4, start))
                    .inspect_err(|_| _ = unmapping(call, pages(start, new_len)).insist())
            })?
        }
        other => other?,
    };
    with_state(|state| {
        state.vacancies.vacate(pages(old_start, if keeps_old { 0 } else { old_len }));
        state.vacancies.occupy(pages(start, new_len));
    });
    Ok(start)
}

/// A detached segment's room is not used again.
pub fn attach_segment(call: &Call, usual: Usual) -> Outcome {
    let len = sys::segment_size(call.arguments[0]).unwrap_or(0);
    let room = if call.arguments[1] == 0 && len > 0 { choose(0, len, START_OF_ENGINE) } else { None };
    place(call, usual, room, len, |start, usual| usual(&call.with(1, start)))
}

pub fn set_break(call: &Call, usual: Usual) -> Outcome {
    let (old, new) = (BREAK.load(Relaxed), call.arguments[0]);
    let (old_end, new_end) = (page_up(old), page_up(new));
    let outcome = match new_end.cmp(&old_end) {
        _ if !BREAK_AREA.contains(&new) => return Ok(old),
        core::cmp::Ordering::Greater => usual(&anonymous(call, old_end..new_end, k::PROT_READ | k::PROT_WRITE)),
        core::cmp::Ordering::Less => usual(&unmapping(call, new_end..old_end)),
        core::cmp::Ordering::Equal => Ok(0),
    };
    match outcome {
        Ok(_) => BREAK.store(new, Relaxed),
        Err(Failure::Error(_)) => {}
        Err(not_started) => return Err(not_started),
    }
    Ok(BREAK.load(Relaxed))
}
