//! How often code ran, and what was tallied of it.

use crate::error::{Error, Result};
use abacist_protocol::record::TallyKind;

/// The names of [`Counts::tallies`].
pub const TALLY_NAMES: [&str; 2] = abacist_report::mix::TALLIES;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Negative for a correction.
    pub executions: i64,
    /// Only a block of one instruction has any.
    pub tallies: [i64; 2],
}

impl Counts {
    /// Whether all that they say is that the block's first instruction raised SIGILL.
    pub fn is_attempt(self) -> bool {
        self == Self::default()
    }

    /// What the value of a counter stands for.
    pub(super) fn of(tally: Option<TallyKind>, value: i64) -> Result<Self> {
        let (executions, tallies) = match tally {
            None | Some(TallyKind::EXECUTIONS) => (value, [0, 0]),
            Some(TallyKind::ITERATIONS) => (0, [value, 0]),
            Some(TallyKind::LANES) => (0, [0, value]),
            Some(TallyKind::ILLEGAL) => (0, [0, 0]),
            Some(_) => return Err(Error::Damaged("a tally is of no known kind")),
        };
        Ok(Self { executions, tallies })
    }
}
