//! A goroutine resumes on any thread, and perhaps on a stack that has been moved, so its frames are read anew each
//! time. Go always keeps frame pointers.

use super::Trace;
use crate::os::guest;
use crate::space::Space;
use abacist_protocol::GuestAddress;
use abacist_protocol::trace::{Kind, Role, Tag};
use alloc::vec::Vec;

/// Frames beyond these, the outermost, are left out.
const DEEPEST: usize = 1 << 14;

fn has_just_grown_stack(space: &mut Space, trace: Trace, pc: GuestAddress) -> bool {
    let Ok([0xe8, displacement @ ..]) = guest::read::<[u8; 5]>(pc - 5) else { return false };
    space.function_at(trace, pc + i32::from_le_bytes(displacement) as u64).role == Role::GROWS_STACK
}

/// Records the stack with which a goroutine goes on at `pc`.
pub fn describe_goroutine(
    space: &mut Space,
    trace: Trace,
    pc: GuestAddress,
    stack_pointer: u64,
    mut frame_pointer: u64,
) {
    let is_new = space.function_at(trace, pc).tag(Kind::Call, pc).at_start();
    // From the innermost: an address in each function, and where its return address lies.
    let mut frames = Vec::new();
    let mut address = pc;
    if is_new || has_just_grown_stack(space, trace, pc) {
        frames.push((pc, stack_pointer));
        address = guest::read(GuestAddress(stack_pointer)).unwrap_or_default();
    }
    let mut below = stack_pointer;
    while frame_pointer >= below
        && frames.len() < DEEPEST
        && let Ok([outer, return_address]) = guest::read::<[u64; 2]>(GuestAddress(frame_pointer))
    {
        below = frame_pointer + 8;
        frames.push((address, below));
        (frame_pointer, address) = (outer, GuestAddress(return_address));
    }
    frames.push((address, below + 8));

    trace.write(0, Tag::plain(Kind::NewStack));
    for (depth, &(address, slot)) in frames.iter().enumerate().rev() {
        space.record_arrival(trace, if is_new && depth == 0 { Kind::Call } else { Kind::Frame }, address, slot);
    }
}
