//! Recovers call stacks from registers and stack memory, with no need for frame pointers.
//!
//! Each step follows the code's own tables: DWARF call frame information, or Go's. Code that has neither is taken to
//! keep a frame pointer. A stack is [`End::Whole`] only if a table says that its last frame has no caller.

mod dwarf;
mod registers;
mod tables;
#[cfg(test)]
mod tests;

pub use registers::{FP, PC, Registers, SP};
pub use tables::Tables;

use abacist_protocol::FileOffset;
use registers::{LINK, code_address};
use tables::Rule;

pub const DEEPEST_STACK: usize = 4096;

/// A process's executable mappings.
pub trait Code {
    fn locate(&mut self, address: u64) -> Option<(&mut Tables, FileOffset)>;
}

/// A thread's stack memory, or the part of it that was copied.
pub trait Stack {
    fn word(&mut self, address: u64) -> Option<u64>;

    /// The return addresses along the chain of frame pointers, which may lead to another stack.
    fn frame_pointer_chain(&mut self, mut frame: u64) -> Vec<u64> {
        let next = || {
            let returns_to = self.word(frame.checked_add(8)?)?;
            frame = self.word(frame)?;
            Some(returns_to)
        };
        std::iter::from_fn(next).take(DEEPEST_STACK).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Whole,
    /// An address lies in no known mapping.
    Lost,
    CutShort,
}

/// Lists an address in each frame, innermost first. A caller's is within its call instruction.
pub fn unwind(start: &Registers, code: &mut impl Code, stack: &mut impl Stack, frames: &mut Vec<u64>) -> End {
    frames.clear();
    let (mut registers, mut was_interrupted) = (*start, true);
    while let Some(pc) = registers.get(PC).filter(|_| frames.len() < DEEPEST_STACK) {
        let address = if was_interrupted { pc } else { pc.wrapping_sub(1) };
        let Some((tables, offset)) = code.locate(address) else { return End::Lost };
        frames.push(address);
        let (caller, is_signal_frame) = match &*tables.rule(offset) {
            Rule::Outermost => return End::Whole,
            Rule::SwitchesStacks => return follow_chain(start, code, stack, frames),
            Rule::Dwarf(row) => (row.caller(tables.frame_section(), &registers, stack), row.is_signal_frame),
            &Rule::FixedSize(size) => (past_fixed_frame(&registers, size, stack), false),
            Rule::Unknown => {
                // A stub or a function's first instruction has no frame yet.
                let direct = was_interrupted.then(|| past_fixed_frame(&registers, 0, stack)).flatten();
                let direct = direct.filter(|caller| caller.get(PC).is_some_and(|pc| code.locate(pc).is_some()));
                (direct.or_else(|| past_frame_pointer(&registers, stack)), false)
            }
        };
        // The stack grows down, but a handler may run on another, and an interrupted function may have no frame.
        let is_sound = |caller: &Registers| {
            let (outer, inner) = (caller.get(SP), registers.get(SP));
            is_signal_frame || outer > inner || (was_interrupted && outer == inner)
        };
        let Some(caller) = caller.filter(is_sound) else { break };
        (registers, was_interrupted) = (caller, is_signal_frame);
    }
    End::CutShort
}

/// `size` is how far the function has moved the stack pointer.
fn past_fixed_frame(registers: &Registers, size: u64, stack: &mut impl Stack) -> Option<Registers> {
    let sp = registers.get(SP)?;
    let top = sp.checked_add(size)?;
    let (returns_to, caller_sp) = match LINK {
        Some(link) if size == 0 => (registers.get(link)?, top),
        Some(_) => (stack.word(sp)?, top),
        None => (stack.word(top)?, top.checked_add(8)?),
    };
    Some(registers.with(PC, code_address(returns_to)).with(SP, caller_sp))
}

fn past_frame_pointer(registers: &Registers, stack: &mut impl Stack) -> Option<Registers> {
    let frame = registers.get(FP).filter(|&frame| frame.is_multiple_of(8) && Some(frame) >= registers.get(SP))?;
    let (caller_sp, caller_frame) = (frame.checked_add(16)?, stack.word(frame)?);
    Some(registers.with(PC, code_address(stack.word(frame + 8)?)).with(SP, caller_sp).with(FP, caller_frame))
}

/// Only frame pointers lead from Go's system stack back to the goroutine's.
fn follow_chain(start: &Registers, code: &mut impl Code, stack: &mut impl Stack, frames: &mut Vec<u64>) -> End {
    let chain = start.get(FP).map(|frame| stack.frame_pointer_chain(frame)).unwrap_or_default();
    let mut calls = chain.into_iter().map(|returns_to| code_address(returns_to).wrapping_sub(1)).peekable();
    for known in &*frames {
        calls.next_if_eq(known);
    }
    for address in calls {
        let Some((tables, offset)) = code.locate(address) else { return End::Lost };
        frames.push(address);
        if matches!(*tables.rule(offset), Rule::Outermost) {
            return End::Whole;
        }
    }
    End::CutShort
}
