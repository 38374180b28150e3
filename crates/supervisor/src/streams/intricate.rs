//! Works out the accesses of an instruction that the engine only [described](Description).

use crate::arch;
use crate::error::{Error, Result};
use abacist_protocol::memory::{Description, Form, Note, Site, What};

const MALFORMED: Error = Error::Damaged("the description of an access is malformed");
const DIRECTION_FLAG: u64 = 1 << 10;
/// No instruction has more operands, or rounds that a run could wait for.
const MOST_OPERANDS: usize = 16;
const MOST_ROUNDS: u64 = 1 << 40;

/// An address, without the top byte that translated code leaves undefined.
#[inline]
pub fn address_in(value: u64) -> u64 {
    value & u64::MAX >> 8
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub address: u64,
    pub bytes: u64,
    pub reads: bool,
    pub writes: bool,
}

/// What one instruction accessed: in each round all the pieces, which then move on by `step`.
#[derive(Debug, PartialEq, Eq)]
pub struct Accesses<'a> {
    pub site: Site,
    pub pieces: &'a [Piece],
    pub rounds: u64,
    pub step: i64,
}

/// One thread's instruction in progress.
#[derive(Default)]
pub struct Intricate {
    operands: Vec<u64>,
    pieces: Vec<Piece>,
    described: Option<(Site, Description)>,
    /// For a repeated one: rcx before it, and the step.
    repetition: (u64, i64),
    rcx_when_cut: u64,
}

impl Intricate {
    /// Passes over notes that are not about such instructions.
    pub fn take(&mut self, note: Note) -> Result<Option<Accesses<'_>>> {
        match note.what() {
            What::OPERAND if self.operands.len() == MOST_OPERANDS => return Err(MALFORMED),
            What::OPERAND => self.operands.push(note.value()),
            What::DESCRIPTION => self.describe(note).ok_or(MALFORMED)?,
            What::DONE => return self.conclude(note.value(), None),
            What::CUT => self.rcx_when_cut = note.value(),
            What::FAULT => return self.conclude(self.rcx_when_cut, Some(note.value())),
            _ => {}
        }
        Ok(None)
    }

    fn describe(&mut self, note: Note) -> Option<()> {
        let description = Description::decode(note.value())?;
        let Description { form, bytes, reads, writes, lanes, scale, is_narrow } = description;
        if self.described.replace((note.site(), description)).is_none() {
            self.pieces.clear();
        }
        let (&start, operands) = self.operands.split_last().filter(|_| self.pieces.len() <= MOST_OPERANDS)?;
        let bytes = u64::from(bytes);
        let mut add = |offset, bytes| {
            self.pieces.push(Piece { address: address_in(start.wrapping_add(offset)), bytes, reads, writes })
        };
        let picked = |mask: u64| mask & u64::MAX.unbounded_shr(64 - u32::from(lanes));
        match (form, operands) {
            (Form::Single, []) => add(0, bytes),
            (Form::Masked | Form::Packed, &[mask]) if picked(mask) == 0 => {}
            // A vector spans two lines at most, so the lanes between its first and its last add none.
            (Form::Masked, &[mask]) => {
                let (first, last) = (u64::from(picked(mask).trailing_zeros()), u64::from(picked(mask).ilog2()));
                add(first * bytes, (last + 1 - first) * bytes);
            }
            (Form::Packed, &[mask]) => add(0, u64::from(picked(mask).count_ones()) * bytes),
            (Form::Scattered, [mask, indices @ ..]) => {
                for lane in (0..usize::from(lanes)).filter(|lane| mask >> lane & 1 != 0) {
                    let index = if is_narrow {
                        (indices.get(lane / 2)? >> (lane % 2 * 32)) as i32 as u64
                    } else {
                        *indices.get(lane)?
                    };
                    add(index.wrapping_mul(scale.into()), bytes);
                }
            }
            (Form::Repeated, &[rcx, flags]) => {
                add(0, bytes);
                self.repetition = (rcx, if flags & DIRECTION_FLAG == 0 { bytes as i64 } else { -(bytes as i64) });
            }
            (Form::State | Form::CompactState, &[wanted]) => {
                add(0, arch::state_bytes(wanted as u32, form == Form::CompactState).into())
            }
            _ => return None,
        }
        self.operands.clear();
        Some(())
    }

    /// `cut` is given if the instruction did not complete. Only repeated and scattered ones can then have begun.
    fn conclude(&mut self, rcx: u64, cut: Option<u64>) -> Result<Option<Accesses<'_>>> {
        self.operands.clear();
        let Some((site, Description { form, is_narrow, .. })) = self.described.take() else { return Ok(None) };
        let (rounds, step) = match (form, cut) {
            (Form::Repeated, _) => {
                let (before, step) = self.repetition;
                (before.wrapping_sub(rcx) & if is_narrow { u32::MAX.into() } else { u64::MAX }, step)
            }
            // After another signal it goes on with only the lanes that are left.
            (_, None) | (Form::Scattered, Some(u64::MAX)) => (1, 0),
            (Form::Scattered, Some(fault)) => {
                let faulted = self.pieces.iter().position(|piece| fault.wrapping_sub(piece.address) < piece.bytes);
                self.pieces.truncate(faulted.unwrap_or(0));
                (1, 0)
            }
            _ => (0, 0),
        };
        if rounds > MOST_ROUNDS {
            return Err(MALFORMED);
        }
        Ok((rounds > 0).then_some(Accesses { site, pieces: &self.pieces, rounds, step }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The address and length of each piece.
    fn pieces(description: Description, operands: &[u64], ending: &[(What, u64)]) -> Vec<(u64, u64)> {
        let (mut intricate, mut found) = (Intricate::default(), Vec::new());
        let notes = operands.iter().map(|&operand| (What::OPERAND, operand));
        for (what, value) in notes.chain([(What::DESCRIPTION, description.encode())]).chain(ending.iter().copied()) {
            let accesses = intricate.take(Note::new(value, Site::NONE.label(what), 0)).unwrap();
            found.extend(accesses.iter().flat_map(|all| all.pieces).map(|piece| (piece.address, piece.bytes)));
        }
        found
    }

    #[test]
    fn the_forms_of_avx_512_give_their_pieces() {
        let bytes = Description {
            form: Form::Masked,
            bytes: 1,
            reads: true,
            writes: false,
            lanes: 64,
            scale: 0,
            is_narrow: false,
        };
        let done = [(What::DONE, 0)];
        assert_eq!(pieces(bytes, &[1 << 63 | 1 << 60, 1000], &done), [(1060, 4)]);
        let packed = Description { form: Form::Packed, bytes: 8, lanes: 4, ..bytes };
        assert_eq!(pieces(packed, &[0b1111_1010, 1000], &done), [(1000, 16)]);
        assert_eq!(pieces(packed, &[0b1111_0000, 1000], &done), []);

        let scatter = Description { form: Form::Scattered, bytes: 4, lanes: 4, scale: 4, is_narrow: true, ..bytes };
        let operands = [0b1101, 7 << 32 | 0xffff_ffff, 9 << 32 | 8, 1000];
        assert_eq!(pieces(scatter, &operands, &done), [(996, 4), (1032, 4), (1036, 4)]);
        assert_eq!(pieces(scatter, &operands, &[(What::CUT, 0), (What::FAULT, 1033)]), [(996, 4)]);
    }

    #[test]
    fn no_series_of_notes_makes_it_panic() {
        let whats =
            [What::OPERAND, What::OPERAND, What::OPERAND, What::DESCRIPTION, What::DONE, What::CUT, What::FAULT];
        let (mut random, mut intricate, mut concluded) = (fastrand::Rng::with_seed(1), Intricate::default(), 0);
        for _ in 0..200_000 {
            let note =
                Note::new(random.u64(..) >> random.u32(..64), Site::NONE.label(whats[random.usize(..whats.len())]), 0);
            match intricate.take(note) {
                Ok(accesses) => concluded += usize::from(accesses.is_some()),
                Err(_) => intricate = Intricate::default(),
            }
        }
        assert!(concluded > 100);
    }
}
