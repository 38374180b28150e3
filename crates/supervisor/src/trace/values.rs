//! The registers and memory of one step, as its events bring them.

use abacist_protocol::GuestAddress;
use abacist_protocol::steps::Item;

pub struct Access<'a> {
    pub address: GuestAddress,
    pub is_write: bool,
    /// 0 if it is unknown.
    pub len: usize,
    /// `None` if they could not be read, or may not be.
    pub bytes: Option<&'a [u8]>,
}

/// Each value has the index of its first word.
#[derive(Clone, Default)]
pub struct Values {
    /// With its number and its length.
    registers: Vec<(u8, u8, u32)>,
    /// With its address and its length, and whether it writes.
    accesses: Vec<(GuestAddress, u32, bool, Option<u32>)>,
    words: Vec<u64>,
}

impl Values {
    /// Returns whether the item is a value, or a part of one.
    #[inline(always)]
    pub(super) fn take_in(&mut self, item: Item) -> bool {
        let first_word = self.words.len() as u32;
        match item {
            Item::Register { number, len, word } => {
                self.registers.push((number, len, first_word));
                self.words.push(word);
            }
            Item::Memory { address, len, is_write, is_known } => {
                self.accesses.push((address, len, is_write, is_known.then_some(first_word)));
            }
            Item::Word(word) => self.words.push(word),
            _ => return false,
        }
        true
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.registers.clear();
        self.accesses.clear();
        self.words.clear();
    }

    #[inline(always)]
    fn bytes(&self, first_word: u32, len: usize) -> Option<&[u8]> {
        bytemuck::cast_slice(self.words.get(first_word as usize..)?).get(..len)
    }

    /// Each with its name, and its bytes from the lowest.
    #[inline(always)]
    pub fn registers(&self) -> impl Iterator<Item = (&'static str, &[u8])> {
        self.registers.iter().map(|&(number, len, first_word)| {
            (crate::arch::register_name(number), self.bytes(first_word, len.into()).unwrap_or_default())
        })
    }

    /// Reads come before writes.
    #[inline(always)]
    pub fn accesses(&self) -> impl Iterator<Item = Access<'_>> {
        self.accesses.iter().map(|&(address, len, is_write, first_word)| {
            let bytes = first_word.and_then(|first_word| self.bytes(first_word, len as usize));
            Access { address, is_write, len: len as usize, bytes }
        })
    }

    /// The registers as the number of a system call, and its arguments in brackets.
    pub fn as_call(&self) -> String {
        let mut words = self.registers().map(|(_, bytes)| number(bytes));
        let call = words.next().unwrap_or_default() as u32;
        format!("{call}({})", words.map(|argument| format!("{argument:#x}")).collect::<Vec<_>>().join(","))
    }
}

/// Of up to 8 bytes.
#[inline(always)]
pub fn number(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)),
    }
}
