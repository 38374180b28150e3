//! The lines that one thread touches.

use super::series::{Series, Stamps};
use super::tally::{Lines, Names, PageKey, Tally};
use crate::collect::{Mappings, Version};
use crate::error::Result;
use crate::streams::{Accesses, Intricate, address_in};
use abacist_protocol::GuestAddress;
use abacist_protocol::memory::{LINE_BITS, Note, What};
use foldhash::HashMap;

/// A page has as many lines as a word has bits.
const LINES_PER_PAGE: u64 = u64::BITS as u64;

struct Page {
    key: PageKey,
    /// In the windows that have ended, and in this one.
    earlier: Lines,
    now: Lines,
    stamps: Stamps,
}

/// A window of a fixed length.
pub struct Period {
    pub start: u64,
    pub tally: Tally,
    pub new_lines: u64,
}

pub enum Timeline {
    Doubling(Series),
    Fixed(Vec<Period>),
}

pub struct ThreadLines {
    /// Lines longer than the usual may span mappings, so they all go by one name.
    line_bits: u32,
    pages: Vec<Page>,
    by_key: HashMap<PageKey, u32>,
    /// By number: the page that it was, when the mappings were last as they are in this version.
    latest: HashMap<u64, (u32, Version)>,
    /// The last version seen, and the last change before it.
    versions: (Version, Version),
    touched_now: Vec<u32>,
    window_start: u64,
    timeline: Timeline,
}

/// What is needed to name a page.
pub struct Atlas<'a> {
    pub mappings: &'a Mappings,
    pub names: &'a mut Names,
}

impl ThreadLines {
    pub fn new(line_bits: u32, timeline: Timeline) -> Self {
        let (pages, by_key, latest, versions, touched_now) = Default::default();
        Self { line_bits, pages, by_key, latest, versions, touched_now, window_start: 0, timeline }
    }

    pub fn take(&mut self, note: Note, intricate: &mut Intricate, atlas: &mut Atlas) -> Result<()> {
        if note.mappings() != self.versions.0 {
            self.versions = (note.mappings(), atlas.mappings.last_change(note.mappings()));
        }
        let value = note.value();
        match (note.what().as_access(), note.what()) {
            (Some((bytes, is_store)), _) => self.touch(address_in(value), bytes, [!is_store, is_store, false], atlas),
            (_, What::FETCH) => self.touch(address_in(value), 1, [false, false, true], atlas),
            (_, What::WINDOW) => {
                self.end_window();
                self.window_start = self.window_start.max(value);
            }
            _ => {
                let Some(Accesses { pieces, rounds, step, .. }) = intricate.take(note)? else { return Ok(()) };
                let travel = (rounds as i64 - 1) * step;
                for piece in pieces {
                    let lowest = address_in(piece.address.wrapping_add_signed(travel.min(0)));
                    self.touch(lowest, piece.bytes + travel.unsigned_abs(), [piece.reads, piece.writes, false], atlas);
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn touch(&mut self, address: u64, bytes: u64, uses: [bool; 3], atlas: &mut Atlas) {
        let (mut line, last) = (address >> self.line_bits, (address + bytes - 1) >> self.line_bits);
        while line <= last {
            let count = (last + 1 - line).min(LINES_PER_PAGE - line % LINES_PER_PAGE);
            let (index, lines) =
                (self.page(line / LINES_PER_PAGE, atlas), u64::MAX >> (64 - count) << (line % LINES_PER_PAGE));
            let now = &mut self.pages[index as usize].now;
            if now.touched() == 0 {
                self.touched_now.push(index);
            }
            now.include(Lines(uses.map(|is_used| if is_used { lines } else { 0 })));
            line += count;
        }
    }

    #[inline]
    fn page(&mut self, number: u64, atlas: &mut Atlas) -> u32 {
        let version = self.versions.1;
        if let Some(&(index, _)) = self.latest.get(&number).filter(|&&(_, checked)| checked == version) {
            return index;
        }
        let address =
            GuestAddress(if self.line_bits == LINE_BITS { (number * LINES_PER_PAGE) << LINE_BITS } else { 0 });
        let key = PageKey { number, mapping: atlas.names.id(atlas.mappings.name(address, version)) };
        let index = *self.by_key.entry(key).or_insert_with(|| {
            self.pages.push(Page { key, earlier: Lines::default(), now: Lines::default(), stamps: Stamps::default() });
            self.pages.len() as u32 - 1
        });
        self.latest.insert(number, (index, version));
        index
    }

    fn end_window(&mut self) {
        let mut period = Period { start: self.window_start, tally: Tally::default(), new_lines: 0 };
        if let Timeline::Doubling(series) = &mut self.timeline {
            series.reach(period.start, self.pages.iter_mut().map(|page| &mut page.stamps));
        }
        for index in self.touched_now.drain(..) {
            let page = &mut self.pages[index as usize];
            let now = std::mem::take(&mut page.now);
            match &mut self.timeline {
                Timeline::Doubling(series) => series.add(now.uses(), &mut page.stamps),
                Timeline::Fixed(_) => period.tally.add(now),
            }
            period.new_lines += u64::from((now.touched() & !page.earlier.touched()).count_ones());
            page.earlier.include(now);
        }
        if let Timeline::Fixed(periods) = &mut self.timeline {
            periods.extend(Some(period).filter(|period| period.tally != Tally::default()));
        }
    }

    pub fn finish(mut self) -> (Timeline, impl Iterator<Item = (PageKey, Lines)>) {
        self.end_window();
        (self.timeline, self.pages.into_iter().map(|page| (page.key, page.earlier)))
    }
}
