//! The registers and memory of one step, as its events bring them.

use abacist_protocol::GuestAddress;
use abacist_protocol::steps::Item;

#[derive(Clone, Copy)]
enum Holder {
    Register(u8),
    Memory { address: GuestAddress, is_write: bool },
}

#[derive(Clone, Copy)]
struct Value {
    holder: Holder,
    len: u32,
    first_word: u32,
}

pub struct Access<'a> {
    pub address: GuestAddress,
    pub is_write: bool,
    /// 0 if it is unknown.
    pub len: usize,
    /// `None` if they could not be read, or may not be.
    pub bytes: Option<&'a [u8]>,
}

#[derive(Clone, Default)]
pub struct Values {
    values: Vec<Value>,
    words: Vec<u64>,
}

impl Values {
    /// Returns whether the item is a value, or a part of one.
    #[inline]
    pub(super) fn take_in(&mut self, item: Item) -> bool {
        let first_word = self.words.len() as u32;
        match item {
            Item::Register { number, len, word } => {
                self.values.push(Value { holder: Holder::Register(number), len: len.into(), first_word });
                self.words.push(word);
            }
            Item::Memory { address, len, is_write } => {
                self.values.push(Value { holder: Holder::Memory { address, is_write }, len, first_word });
            }
            Item::Word(word) => self.words.push(word),
            _ => return false,
        }
        true
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.values.clear();
        self.words.clear();
    }

    #[inline]
    fn all(&self) -> impl Iterator<Item = (Value, Option<&[u8]>)> {
        self.values.iter().enumerate().map(|(index, &value)| {
            let end = self.values.get(index + 1).map_or(self.words.len(), |next| next.first_word as usize);
            let bytes: &[u8] = bytemuck::cast_slice(&self.words[value.first_word as usize..end]);
            (value, bytes.get(..value.len as usize).filter(|bytes| !bytes.is_empty()))
        })
    }

    /// Each with its name, and its bytes from the lowest.
    #[inline]
    pub fn registers(&self) -> impl Iterator<Item = (&'static str, &[u8])> {
        self.all().filter_map(|(value, bytes)| match value.holder {
            Holder::Register(number) => Some((crate::arch::register_name(number), bytes?)),
            Holder::Memory { .. } => None,
        })
    }

    /// Reads come before writes.
    #[inline]
    pub fn accesses(&self) -> impl Iterator<Item = Access<'_>> {
        self.all().filter_map(|(value, bytes)| match value.holder {
            Holder::Memory { address, is_write } => Some(Access { address, is_write, len: value.len as usize, bytes }),
            Holder::Register(_) => None,
        })
    }
}

/// Of up to 8 bytes.
#[inline]
pub fn number(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)),
    }
}
