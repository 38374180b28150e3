//! The addresses where nothing is mapped, as far as the engine has seen. The kernel has the last word.

use alloc::collections::BTreeMap;
use core::ops::Range;

/// The end of each free range, by its start. Ranges never touch.
#[derive(Default)]
pub struct Vacancies(BTreeMap<u64, u64>);

impl Vacancies {
    pub fn of(range: Range<u64>) -> Self {
        Self(BTreeMap::from([(range.start, range.end)]))
    }

    pub fn hold(&self, range: &Range<u64>) -> bool {
        self.0.range(..=range.start).next_back().is_some_and(|(_, &end)| end >= range.end)
    }

    /// Occupies the highest room for `len` bytes that ends at `ceiling` or below.
    pub fn take_below(&mut self, ceiling: u64, len: u64) -> Option<u64> {
        let mut free = self.0.range(..ceiling).rev().map(|(&start, &end)| start..end.min(ceiling));
        let end = free.find(|free| free.end - free.start >= len)?.end;
        self.occupy(end - len..end);
        Some(end - len)
    }

    pub fn occupy(&mut self, range: Range<u64>) {
        while let Some((&start, &end)) = self.0.range(..range.end).next_back()
            && end > range.start
            && !range.is_empty()
        {
            self.0.remove(&start);
            let rest = [start..range.start, range.end..end].into_iter().filter(|rest| !rest.is_empty());
            self.0.extend(rest.map(|rest| (rest.start, rest.end)));
        }
    }

    pub fn vacate(&mut self, range: Range<u64>) {
        if !range.is_empty() {
            self.occupy(range.clone());
            let end = self.0.remove(&range.end).unwrap_or(range.end);
            let before = self.0.range(..range.start).next_back().filter(|(_, end)| **end == range.start);
            self.0.insert(before.map_or(range.start, |(&start, _)| start), end);
        }
    }
}
