//! The events by which a thread tells what each of its instructions did.
//!
//! A *step* is some values, and then the item that says what they are. So one that a death cuts off has no meaning.

use crate::GuestAddress;
use crate::store::CounterId;
use crate::trace::{Event, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    /// A value: a register, by the decoder's number, and the first word of its `len` bytes.
    Register { number: u8, len: u8, word: u64 },
    /// A value: memory, whose bytes follow if they are known. `len` is 0 if not even that is.
    Memory { address: GuestAddress, len: u32, is_write: bool, is_known: bool },
    /// The next 8 bytes of a value.
    Word(u64),

    /// The only instruction of this block has run. The `iterations` of a REP instruction follow as [`Self::Elements`].
    Instruction { block: CounterId, flags: Option<u32>, iterations: u64, is_whole: bool },
    /// What the next iterations accessed, each of which moves its addresses by `stride`.
    Elements { stride: i8 },
    /// A system call is about to be made, with these registers. If it comes back, its [`Self::Instruction`] follows.
    Call { block: CounterId },
    /// So many of the last calls and instructions do not count after all.
    Retracted(u8),
    /// A signal is handled or ends the process. For a fault, the address and the instruction, if that was fetched.
    Signal { number: u8, address: Option<GuestAddress>, block: Option<CounterId> },
    /// All general registers, where the steps so far do not explain them.
    State { flags: u32 },
}

impl Item {
    /// The fields are a word, half a word and 24 bits, beside the kind and 4 bits for the variant.
    #[inline(always)]
    pub fn event(self) -> Event {
        let (variant, word, half, small) = match self {
            Self::Register { number, len, word } => (0, word, len.into(), number.into()),
            Self::Memory { address, len, is_write, is_known } => {
                (1, address.0, len, u32::from(is_known) << 1 | u32::from(is_write))
            }
            Self::Word(word) => (2, word, 0, 0),
            Self::Instruction { block, flags, iterations, is_whole } => {
                // Bit 1 of the flags is always set.
                (3, iterations, flags.unwrap_or(0), block.0 << 1 | u32::from(is_whole))
            }
            Self::Elements { stride } => (4, stride as u64, 0, 0),
            Self::Call { block } => (5, 0, 0, block.0),
            Self::Retracted(count) => (6, 0, 0, count.into()),
            Self::Signal { number, address, block } => {
                let small = u32::from(number) << 1 | u32::from(address.is_some());
                (7, address.unwrap_or_default().0, block.map_or(0, |block| block.0), small)
            }
            Self::State { flags } => (8, 0, flags, 0),
        };
        Event([word, u64::from(half) | u64::from(small << 8 | variant << 4 | Kind::Step as u32) << 32])
    }

    /// `None` for an event of another kind.
    #[inline(always)]
    pub fn parse(event: Event) -> Option<Self> {
        let (word, half, tag) = (event.0[0], event.0[1] as u32, event.tag());
        let (small, is_odd) = (tag.0 >> 8, tag.0 >> 8 & 1 != 0);
        let nonzero = (half != 0).then_some(half);
        Some(match tag.is(Kind::Step).then_some(tag.0 >> 4 & 15)? {
            0 => Self::Register { number: small as u8, len: half as u8, word },
            1 => Self::Memory { address: GuestAddress(word), len: half, is_write: is_odd, is_known: small & 2 != 0 },
            2 => Self::Word(word),
            3 => Self::Instruction { block: CounterId(small >> 1), flags: nonzero, iterations: word, is_whole: is_odd },
            4 => Self::Elements { stride: word as i8 },
            5 => Self::Call { block: CounterId(small) },
            6 => Self::Retracted(small as u8),
            7 => {
                let address = is_odd.then_some(GuestAddress(word));
                Self::Signal { number: (small >> 1) as u8, address, block: nonzero.map(CounterId) }
            }
            8 => Self::State { flags: half },
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::SLAB_COUNTERS;

    #[test]
    fn the_largest_values_survive() {
        let (block, address) = (CounterId(SLAB_COUNTERS - 1), GuestAddress(u64::MAX));
        for item in [
            Item::Register { number: u8::MAX, len: 64, word: u64::MAX },
            Item::Memory { address, len: u32::MAX, is_write: true, is_known: false },
            Item::Memory { address, len: 1, is_write: false, is_known: true },
            Item::Word(u64::MAX),
            Item::Instruction { block, flags: Some(u32::MAX), iterations: u64::MAX, is_whole: false },
            Item::Instruction { block, flags: None, iterations: 0, is_whole: true },
            Item::Elements { stride: -8 },
            Item::Call { block },
            Item::Retracted(5),
            Item::Signal { number: 64, address: Some(GuestAddress(0)), block: Some(block) },
            Item::Signal { number: 1, address: None, block: None },
            Item::State { flags: 0x202 },
        ] {
            assert_eq!(Item::parse(item.event()), Some(item));
        }
    }
}
