//! The two encodings of the body: postcard values, and columns of numbers.
//!
//! A column holds each number's difference from the one before, which is mostly small or 0.

use crate::Inconsistency;
use serde::{Deserialize, Serialize};

const MALFORMED: Inconsistency = Inconsistency("a section is malformed");

#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn value<T: Serialize + ?Sized>(&mut self, value: &T) {
        let extended = postcard::to_extend(value, std::mem::take(&mut self.0));
        self.0 = extended.expect("every sequence knows its length, and a vector has room");
    }

    pub fn column(&mut self, numbers: impl Iterator<Item = u64>) {
        let mut previous = 0;
        for number in numbers {
            let difference = number.wrapping_sub(std::mem::replace(&mut previous, number)) as i64;
            let mut zigzag = (difference << 1 ^ difference >> 63) as u64;
            while zigzag >= 0x80 {
                self.0.push(zigzag as u8 | 0x80);
                zigzag >>= 7;
            }
            self.0.push(zigzag as u8);
        }
    }
}

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn value<T: Deserialize<'a>>(&mut self) -> Result<T, Inconsistency> {
        let (value, rest) = postcard::take_from_bytes(self.0).map_err(|_| MALFORMED)?;
        self.0 = rest;
        Ok(value)
    }

    /// The length of a table, which is believed only if there is a byte left for each cell.
    pub fn rows(&mut self, columns: usize) -> Result<usize, Inconsistency> {
        let rows: usize = self.value()?;
        if rows <= self.0.len() / columns { Ok(rows) } else { Err(MALFORMED) }
    }

    /// Gives each row's index and number to `store`, which returns `None` for a number that cannot be.
    pub fn column(
        &mut self,
        rows: usize,
        mut store: impl FnMut(usize, u64) -> Option<()>,
    ) -> Result<(), Inconsistency> {
        let mut number = 0u64;
        for row in 0..rows {
            let difference = match *self.0 {
                [small @ ..0x80, ref rest @ ..] => {
                    self.0 = rest;
                    i64::from(small >> 1) ^ -i64::from(small & 1)
                }
                _ => self.value()?,
            };
            number = number.wrapping_add_signed(difference);
            store(row, number).ok_or(MALFORMED)?;
        }
        Ok(())
    }

    pub fn bytes(&mut self, len: usize) -> Result<&'a [u8], Inconsistency> {
        self.0.split_off(..len).ok_or(MALFORMED)
    }

    pub fn finish(self) -> Result<(), Inconsistency> {
        if self.0.is_empty() { Ok(()) } else { Err(MALFORMED) }
    }
}
