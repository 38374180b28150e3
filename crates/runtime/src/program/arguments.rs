//! The argument vector for an exec of the engine: the guest's own, but for what a `#!` line puts in front.

use super::inspect::Plan;
use crate::os::sys::address_of;
use crate::os::{Errno, guest};
use abacist_protocol::GuestAddress;
use alloc::{ffi::CString, vec::Vec};

/// The kernel refuses more, however large the stack.
const MOST_ARGUMENTS: usize = 1 << 20;

#[derive(Default)]
pub struct Arguments {
    original: GuestAddress,
    leading: Vec<CString>,
    /// Empty if the original will do.
    pointers: Vec<u64>,
}

impl Arguments {
    pub fn new(plan: &Plan, original: GuestAddress) -> Result<Self, Errno> {
        let leading = plan.leading_arguments.clone();
        let mut pointers: Vec<u64> = leading.iter().map(|argument| address_of(argument.as_c_str())).collect();
        if leading.is_empty() {
            return Ok(Self { original, leading, pointers });
        }
        if original.0 != 0 && guest::read::<u64>(original)? != 0 {
            for index in 1.. {
                match guest::read(original + 8 * index)? {
                    0 => break,
                    _ if pointers.len() == MOST_ARGUMENTS => return Err(Errno::E2BIG),
                    pointer => pointers.push(pointer),
                }
            }
        }
        pointers.push(0);
        Ok(Self { original, leading, pointers })
    }

    pub fn vector(&self) -> u64 {
        if self.leading.is_empty() { self.original.0 } else { address_of(&self.pointers[..]) }
    }
}
