//! The lines of a page, and how many there are of each kind.

use abacist_recording::footprint::{Extent, Uses};
use foldhash::HashMap;

/// A bit for each line of a page that was loaded, stored and executed.
#[derive(Clone, Copy, Default)]
pub struct Lines(pub [u64; 3]);

impl Lines {
    #[inline]
    pub fn touched(self) -> u64 {
        self.0[0] | self.0[1] | self.0[2]
    }

    /// In the order of [`Uses`].
    pub fn uses(self) -> [u64; 4] {
        [self.0[0], self.0[1], self.0[2], self.touched()]
    }

    #[inline]
    pub fn include(&mut self, more: Self) {
        self.0 = std::array::from_fn(|index| self.0[index] | more.0[index]);
    }
}

/// Numbers by what was done: an index has 1 for loaded, 2 for stored and 4 for executed. Index 0 is unused.
pub type Classes = [u64; 8];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub lines: Classes,
    pages: Classes,
}

impl Tally {
    pub(super) fn add(&mut self, Lines(lines): Lines) {
        for (class, count) in self.lines.iter_mut().enumerate().skip(1) {
            let agreeing = (0..3).map(|bit| if class >> bit & 1 != 0 { lines[bit] } else { !lines[bit] });
            *count += u64::from(agreeing.fold(u64::MAX, |all, lines| all & lines).count_ones());
        }
        self.pages[(0..3).map(|bit| usize::from(lines[bit] != 0) << bit).sum::<usize>()] += 1;
    }

    pub(super) fn extent(&self) -> Extent {
        let uses = |classes: Classes| {
            let with = |bits: usize| (0..8).filter(|class| class & bits != 0).map(|class| classes[class]).sum();
            Uses { loaded: with(1), stored: with(2), executed: with(4), touched: with(7) }
        };
        Extent { lines: uses(self.lines), pages: uses(self.pages) }
    }
}

/// The same address in another mapping is another page.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PageKey {
    pub number: u64,
    pub mapping: u32,
}

/// The names of mappings, each with the pages that have been summed under it.
#[derive(Default)]
pub struct Names {
    ids: HashMap<Box<str>, u32>,
    pub tallies: Vec<(String, Tally)>,
}

impl Names {
    pub fn id(&mut self, name: &str) -> u32 {
        self.ids.get(name).copied().unwrap_or_else(|| {
            self.tallies.push((name.into(), Tally::default()));
            *self.ids.entry(name.into()).or_insert(self.tallies.len() as u32 - 1)
        })
    }
}
