//! Calls and returns that must leave the word below the return slot alone.
//!
//! Go keeps its frame pointer in that word while it calls the routines that clear and copy blocks of memory. Such a
//! call becomes a push and a jump, and the routine's return a pop and a jump.

use iced_x86::{Code, Decoder, DecoderOptions};

/// `mov rbp, [rbp]`
const RELOAD: [u8; 4] = [0x48, 0x8b, 0x6d, 0x00];

/// Judges a call by what follows it, which a region that starts at the call sees too. `None` if too little does.
#[inline]
pub(crate) fn is_bare_call(following: &[u8]) -> Option<bool> {
    following.first_chunk().map(|bytes| *bytes == RELOAD)
}

/// Where the routine that starts `code` returns. Those routines have no branches.
pub fn return_offset(code: &[u8]) -> Option<u64> {
    Decoder::new(64, code, DecoderOptions::NONE)
        .into_iter()
        .find(|found| found.code() == Code::Retnq)
        .map(|found| found.ip())
}
