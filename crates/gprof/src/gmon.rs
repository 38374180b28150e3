//! Reads, sums and writes the `gmon.out` files of 64-bit little-endian programs.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead};
use std::{fmt, ops::Range};

const HEADER: [u8; 20] = *b"gmon\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";
const HISTOGRAM: u8 = 0;
const ARC: u8 = 1;
const BLOCK_COUNTS: u8 = 2;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Unreadable(io::Error),
    #[error("it is not a gmon.out file")]
    Foreign,
    #[error("it is of version {0}, and only version 1 is known")]
    Version(u32),
    #[error("it is cut short")]
    Truncated,
    #[error("it is damaged, or a 32-bit program's")]
    Damaged,
    #[error("its samples are of another program, or at another rate, than those before them")]
    Unlike,
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::Truncated } else { Self::Unreadable(error) }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Gmon {
    /// By their first address. They do not overlap.
    pub histograms: BTreeMap<u64, Histogram>,
    /// Samples for each unit, the unit's name padded with NULs, and its letter.
    rate: Option<(u32, [u8; 15], u8)>,
    /// An address in the caller, one in the callee, and the calls, in the order that they first appeared.
    pub arcs: Vec<(u64, u64, u64)>,
    arc_indexes: HashMap<(u64, u64), usize>,
}

#[derive(Debug, PartialEq)]
pub struct Histogram {
    pub addresses: Range<u64>,
    pub bins: Vec<u64>,
}

/// How many records of each kind a file holds.
pub struct Records([u64; 3]);

impl fmt::Display for Records {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut kinds = self.0.iter().zip(["histogram", "call-graph", "basic-block count"]);
        kinds.try_for_each(|(&count, kind)| writeln!(f, "\t{count} {kind} record{}", if count == 1 { "" } else { "s" }))
    }
}

impl Histogram {
    /// The width of a bin in pairs of bytes, which is what gprof reckons in.
    pub fn scale(&self) -> f64 {
        ((self.addresses.end - self.addresses.start) / 2) as f64 / self.bins.len() as f64
    }

    /// Each bin that has samples: the pairs of bytes that it covers, and its samples.
    pub fn hits(&self) -> impl Iterator<Item = (Range<u64>, u64)> {
        let edge = |bin: usize| (self.addresses.start / 2).saturating_add((self.scale() * bin as f64) as u64);
        let hits = self.bins.iter().enumerate().filter(|&(_, &samples)| samples > 0);
        hits.map(move |(bin, &samples)| (edge(bin)..edge(bin + 1), samples))
    }
}

fn take<const LEN: usize>(input: &mut impl BufRead) -> Result<[u8; LEN], Error> {
    let mut bytes = [0; LEN];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

impl Gmon {
    /// Samples for each unit, the unit's name, and its letter.
    pub fn unit(&self) -> (u32, String, char) {
        let (rate, name, letter) = self.rate.unwrap_or((1, *b"seconds\0\0\0\0\0\0\0\0", b's'));
        (rate, name.iter().take_while(|&&byte| byte != 0).map(|&byte| char::from(byte)).collect(), letter.into())
    }

    pub fn add(&mut self, mut input: impl BufRead) -> Result<Records, Error> {
        if take(&mut input)? != *b"gmon" {
            return Err(Error::Foreign);
        }
        match u32::from_le_bytes(take(&mut input)?) {
            1 => take::<12>(&mut input)?,
            other => return Err(Error::Version(other)),
        };
        let mut records = Records([0; 3]);
        while !input.fill_buf()?.is_empty() {
            let [tag] = take(&mut input)?;
            match tag {
                HISTOGRAM => self.add_histogram(&mut input)?,
                ARC => self.add_arc(&mut input)?,
                // No table shows these, and no current compiler makes them.
                BLOCK_COUNTS => {
                    (0..u32::from_le_bytes(take(&mut input)?)).try_for_each(|_| take::<16>(&mut input).map(drop))?
                }
                _ => return Err(Error::Damaged),
            }
            records.0[usize::from(tag)] += 1;
        }
        Ok(records)
    }

    fn add_histogram(&mut self, input: &mut impl BufRead) -> Result<(), Error> {
        let addresses = u64::from_le_bytes(take(input)?)..u64::from_le_bytes(take(input)?);
        let len = u32::from_le_bytes(take(input)?);
        let rate = (u32::from_le_bytes(take(input)?), take(input)?, u8::from_le_bytes(take(input)?));
        if len == 0 || rate.0 == 0 || addresses.end.saturating_sub(addresses.start) < len.max(2).into() {
            return Err(Error::Damaged);
        }
        // The vector grows as bins arrive, so a false length costs no memory.
        let bins = (0..len).map(|_| take(input).map(|bin| u16::from_le_bytes(bin).into())).collect::<Result<_, _>>()?;
        let new = Histogram { addresses, bins };
        let has_other_scale =
            self.histograms.values().next().is_some_and(|old| (old.scale() - new.scale()).abs() > 1e-6);
        if *self.rate.get_or_insert(rate) != rate || has_other_scale {
            return Err(Error::Unlike);
        }
        let last_before_end = self.histograms.range_mut(..new.addresses.end).next_back();
        match last_before_end.filter(|(_, old)| old.addresses.end > new.addresses.start) {
            None => drop(self.histograms.insert(new.addresses.start, new)),
            Some((_, old)) if old.addresses == new.addresses && old.bins.len() == new.bins.len() => {
                old.bins.iter_mut().zip(new.bins).for_each(|(sum, samples)| *sum += samples);
            }
            Some(_) => return Err(Error::Unlike),
        }
        Ok(())
    }

    fn add_arc(&mut self, input: &mut impl BufRead) -> Result<(), Error> {
        let (from, to) = (u64::from_le_bytes(take(input)?), u64::from_le_bytes(take(input)?));
        let index = *self.arc_indexes.entry((from, to)).or_insert_with(|| {
            self.arcs.push((from, to, 0));
            self.arcs.len() - 1
        });
        self.arcs[index].2 += u64::from(u32::from_le_bytes(take(input)?));
        Ok(())
    }

    /// Records add up, so a count that is too large for one takes several.
    pub fn encode(&self) -> Vec<u8> {
        let part = |count: u64, round: u64, most: u64| count.saturating_sub(round * most).min(most);
        let mut out = HEADER.to_vec();
        for (Histogram { addresses, bins }, (rate, name, letter)) in
            self.histograms.values().zip(self.rate.iter().cycle())
        {
            for round in 0..bins.iter().fold(1, |most, &bin| bin.max(most)).div_ceil(u16::MAX.into()) {
                out.push(HISTOGRAM);
                out.extend([addresses.start, addresses.end].map(u64::to_le_bytes).as_flattened());
                out.extend([bins.len() as u32, *rate].map(u32::to_le_bytes).as_flattened());
                out.extend(name.iter().chain([letter]));
                out.extend(bins.iter().flat_map(|&bin| (part(bin, round, u16::MAX.into()) as u16).to_le_bytes()));
            }
        }
        for &(from, to, calls) in &self.arcs {
            for round in 0..calls.max(1).div_ceil(u32::MAX.into()) {
                out.push(ARC);
                out.extend([from, to].map(u64::to_le_bytes).as_flattened());
                out.extend((part(calls, round, u32::MAX.into()) as u32).to_le_bytes());
            }
        }
        out
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{estimate, functions, options::Options};

    /// Full bins and a full arc, for 16 bytes of code.
    fn file() -> Vec<u8> {
        let [start, end] = [0x1000u64, 0x1010].map(u64::to_le_bytes);
        let histogram = [&[HISTOGRAM][..], &start, &end, b"\x04\0\0\0d\0\0\0seconds\0\0\0\0\0\0\0\0s", &[0xff; 8]];
        [&HEADER[..], &histogram.concat(), &[ARC], &start, &0x1008u64.to_le_bytes(), &[0xff; 4]].concat()
    }

    #[test]
    fn a_sum_too_large_for_one_record_survives_saving() {
        let (mut sum, mut reread) = (Gmon::default(), Gmon::default());
        for _ in 0..3 {
            sum.add(&*file()).unwrap();
        }
        reread.add(&*sum.encode()).unwrap();
        assert_eq!(reread.histograms[&0x1000].bins, [3 * 0xffff; 4]);
        assert_eq!(reread.arcs, [(0x1000, 0x1008, 3 * 0xffff_ffff)]);
    }

    #[test]
    fn a_cut_inside_a_record_is_noticed() {
        let whole_lengths = [HEADER.len(), file().len() - 21];
        for len in (0..file().len()).filter(|len| !whole_lengths.contains(len)) {
            assert!(matches!(Gmon::default().add(&file()[..len]), Err(Error::Truncated)), "{len}");
        }
    }

    #[test]
    fn a_fuzzed_file_is_refused_or_gives_only_numbers() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut printed = 0;
        for _ in 0..20_000 {
            let mut bytes = [&file()[..], &file()[HEADER.len()..]].concat();
            for _ in 0..random.usize(1..4) {
                let start = random.usize(..bytes.len() - 8);
                bytes[start..][..random.usize(1..=8)].fill([0, 0xff, random.u8(..)][random.usize(..3)]);
            }
            let (mut gmon, options) = (Gmon::default(), Options::default());
            let functions = functions::listed("1000 T f\n1008 T g\n1010 T end\n", &options);
            let Ok(Ok(listing)) = gmon.add(&*bytes).map(|_| estimate::listing(&gmon, functions, &options)) else {
                continue;
            };
            let text = listing.text(Default::default());
            assert!(!text.contains("NaN") && !text.contains("inf"), "{text}");
            printed += 1;
        }
        assert!(printed > 1000, "{printed}");
    }
}
