//! Caches with true LRU replacement, that allocate on reads and writes alike.

use abacist_protocol::memory::{FILTERED_SETS, LINE_BYTES, UNFILTERED_FETCH_BYTES};
use std::fmt;
use std::str::FromStr;

const MOST_LINES: u64 = 1 << 26;

/// Written `BYTES,WAYS,LINE`, as Cachegrind has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub bytes: u64,
    pub ways: u64,
    pub line: u64,
}

impl Geometry {
    pub const FIRST_LEVEL: Self = Self { bytes: 32 << 10, ways: 8, line: 64 };
    pub const LAST_LEVEL: Self = Self { bytes: 8 << 20, ways: 16, line: 64 };

    fn sets(self) -> u64 {
        self.bytes / self.line / self.ways
    }

    pub(super) fn suits_filter(self) -> bool {
        self.line == LINE_BYTES && self.sets().is_multiple_of(FILTERED_SETS)
    }
}

impl FromStr for Geometry {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let [bytes, ways, line] = super::three_numbers(text).ok_or("give BYTES,WAYS,LINE, such as 32768,8,64")?;
        if !line.is_power_of_two() || line < UNFILTERED_FETCH_BYTES {
            return Err("a line must have a power of two of bytes, and at least 16");
        }
        if bytes == 0 || !ways.checked_mul(line).is_some_and(|set| bytes.is_multiple_of(set)) {
            return Err("the size must be a whole number of sets, each of WAYS times LINE bytes");
        }
        (bytes / line <= MOST_LINES).then_some(Self { bytes, ways, line }).ok_or("a cache can have at most 2^26 lines")
    }
}

impl fmt::Display for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{},{},{}", self.bytes, self.ways, self.line)
    }
}

pub struct Cache {
    /// For each set, the complements of its lines' numbers, the latest first. So 0 is none, and costs no memory.
    lines: Vec<u64>,
    ways: usize,
    sets: u64,
    line_bits: u32,
}

impl Cache {
    #[cold]
    pub fn empty(&mut self) {
        self.lines = vec![0; self.lines.len()];
    }

    pub fn new(geometry: Geometry) -> Self {
        let lines = vec![0; (geometry.bytes / geometry.line) as usize];
        Self { lines, ways: geometry.ways as usize, sets: geometry.sets(), line_bits: geometry.line.ilog2() }
    }

    #[inline]
    fn misses_line(&mut self, line: u64) -> bool {
        let set = if self.sets.is_power_of_two() { line & (self.sets - 1) } else { line % self.sets };
        let mut displaced = !line;
        for way in &mut self.lines[set as usize * self.ways..][..self.ways] {
            displaced = std::mem::replace(way, displaced);
            if displaced == !line {
                return false;
            }
        }
        true
    }

    /// An access that spans lines uses them all, and is one miss at most.
    #[inline]
    pub fn misses(&mut self, address: u64, bytes: u64) -> bool {
        let (first, last) = (address >> self.line_bits, (address + bytes - 1) >> self.line_bits);
        let misses = self.misses_line(first);
        if first == last {
            misses
        } else {
            (first..last).fold(misses, |misses, line| self.misses_line(line + 1) | misses)
        }
    }

    /// How many more accesses, each `step` on from the last, surely hit and change nothing, even in turn with one
    /// other such series.
    pub fn idle_steps(&self, address: u64, step: i64) -> u64 {
        let (line, bytes) = (1 << self.line_bits, step.unsigned_abs());
        match (line - address % line).checked_sub(bytes) {
            Some(after) if self.ways > 1 && step != 0 => (if step > 0 { after } else { address % line }) / bytes,
            _ => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_geometry_must_make_sense() {
        assert_eq!("49152,12,64".parse::<Geometry>().map(Geometry::sets), Ok(64));
        for text in
            ["", "32768,8", "32768,8,64,1", "32768,0,64", "0,8,64", "32768,8,48", "32768,8,8", "1000,8,64", "-1,8,64"]
        {
            assert!(text.parse::<Geometry>().is_err(), "{text}");
        }
        assert!(format!("{0},{0},64", 1u64 << 63).parse::<Geometry>().is_err());
        assert!(format!("{},1,64", 1u64 << 63).parse::<Geometry>().is_err());
    }
}
