//! The events by which a thread tells that AVX and legacy SSE code have met.
//!
//! Translated code keeps each thread's [`State`]. A *run* is a block's consecutive vector instructions of one family,
//! whatever others lie between them, and the state is tested once, after the first.

use crate::store::CounterId;
use crate::trace::{Event, Kind, Tag};

/// An instruction: its block's counter, and where it lies in that block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site(pub u32);

impl Site {
    pub const NONE: Self = Self(0);
    /// One from before the code cache was flushed.
    pub const FORGOTTEN: Self = Self(1);
    pub const OFFSET_BITS: u32 = 10;

    pub const fn new(block: CounterId, offset: u16) -> Self {
        Self(block.0 << Self::OFFSET_BITS | offset as u32)
    }

    pub const fn block(self) -> CounterId {
        CounterId(self.0 >> Self::OFFSET_BITS)
    }

    pub const fn offset(self) -> u16 {
        (self.0 % (1 << Self::OFFSET_BITS)) as u16
    }
}

/// Of the upper halves of the first 16 vector registers. The default is clean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    /// The last instruction that wrote one, unless they are clean.
    pub dirtier: Site,
    /// The legacy instruction for which a Sandy Bridge would have set them aside, if they still were.
    pub saver: Site,
}

impl State {
    pub const DIRTIER_AT: u32 = 0;
    pub const SAVER_AT: u32 = 4;

    pub const fn from_word(word: u64) -> Self {
        Self { dirtier: Site(word as u32), saver: Site((word >> 32) as u32) }
    }

    pub const fn word(self) -> u64 {
        self.dirtier.0 as u64 | (self.saver.0 as u64) << 32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// A run of legacy instructions began while the halves were not clean.
    LegacyRun,
    /// A run of AVX instructions began while they were set aside.
    AvxRun,
    /// While they were not clean, a signal made the thread leave its block before this instruction.
    Cut,
}

impl Cause {
    pub const fn tag(self) -> Tag {
        Tag((self as u32) << 4 | Kind::Transition as u32)
    }
}

/// The state in the first word, then the site and the tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Meeting {
    pub before: State,
    pub site: Site,
    pub cause: Cause,
}

impl Meeting {
    pub const SITE_AT: u8 = 8;

    pub const fn event(self) -> Event {
        Event([self.before.word(), self.site.0 as u64 | (self.cause.tag().0 as u64) << 32])
    }

    #[inline]
    pub fn parse(event: Event) -> Option<Self> {
        let cause =
            [Cause::LegacyRun, Cause::AvxRun, Cause::Cut].into_iter().find(|cause| cause.tag() == event.tag())?;
        Some(Self { before: State::from_word(event.0[0]), site: Site(event.0[1] as u32), cause })
    }
}
