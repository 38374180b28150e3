//! A goroutine resumes on any thread, and perhaps on a stack that has been moved, so its frames are read anew each
//! time. Go always keeps frame pointers.

use super::Trace;
use crate::os::guest;
use crate::os::switch::Context;
use crate::space::Space;
use abacist_protocol::GuestAddress;
use abacist_protocol::trace::{GO_STACK_ALIGNMENT, Kind, Role, Tag};
use abacist_x86::slots::Gpr;
use alloc::vec::Vec;
use core::ops::Range;

/// Frames beyond these, the outermost, are left out.
const DEEPEST: usize = 1 << 14;

fn has_just_grown_stack(space: &mut Space, trace: Trace, pc: GuestAddress) -> bool {
    let Ok([0xe8, displacement @ ..]) = guest::read::<[u8; 5]>(pc - 5) else { return false };
    space.function_at(trace, pc + i32::from_le_bytes(displacement) as u64).role == Role::GROWS_STACK
}

/// Before Go 1.21, a frame pointer stays behind if its stack is moved during a call on the system stack. It keeps its
/// low bits, so it belongs at the next such address from `below` on.
fn follow_move(frame_pointer: u64, below: u64, stack: &Range<u64>) -> u64 {
    let is_stale = frame_pointer != 0 && !stack.contains(&frame_pointer);
    let moved = below + frame_pointer.wrapping_sub(below) % GO_STACK_ALIGNMENT;
    if is_stale && stack.contains(&moved) { moved } else { frame_pointer }
}

/// Records the stack with which a goroutine goes on at `pc`.
pub fn describe_goroutine(space: &mut Space, trace: Trace, pc: GuestAddress, context: &Context) {
    let (stack_pointer, mut frame_pointer) = (context[Gpr::RSP], context[Gpr::RBP]);
    // Since Go 1.17 r14 leads to the goroutine, which starts with the bounds of its stack.
    let bounds = guest::read::<[u64; 2]>(GuestAddress(context[Gpr::R14])).map(|[low, high]| low..high);
    let stack = bounds.ok().filter(|stack| stack.contains(&stack_pointer));
    let is_new = space.function_at(trace, pc).tag(Kind::Call, pc).at_start();
    // From the innermost: an address in each function, and where its return address lies.
    let mut frames = Vec::new();
    let mut address = pc;
    if is_new || has_just_grown_stack(space, trace, pc) {
        frames.push((pc, stack_pointer));
        address = guest::read(GuestAddress(stack_pointer)).unwrap_or_default();
    }
    let mut below = stack_pointer;
    while let frame = stack.as_ref().map_or(frame_pointer, |stack| follow_move(frame_pointer, below, stack))
        && frame >= below
        && frames.len() < DEEPEST
        && let Ok([outer, return_address]) = guest::read::<[u64; 2]>(GuestAddress(frame))
    {
        below = frame + 8;
        frames.push((address, below));
        (frame_pointer, address) = (outer, GuestAddress(return_address));
    }
    frames.push((address, below + 8));

    trace.write(0, Tag::plain(Kind::NewStack));
    for (depth, &(address, slot)) in frames.iter().enumerate().rev() {
        space.record_arrival(trace, if is_new && depth == 0 { Kind::Call } else { Kind::Frame }, address, slot);
    }
}
