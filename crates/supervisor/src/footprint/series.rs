//! A thread's working set over time, in windows that double in length as the run goes on.
//!
//! A line that two windows share must count once when they merge. So each use is filed by how many doublings it takes
//! to bring it into one window with the use before.

use abacist_protocol::memory::{MOST_WINDOWS, SHORTEST_WINDOW, window_at};
use abacist_recording::footprint::{Extent, Window};

/// No doubling merges a first use away.
const FIRST_USE: usize = MOST_WINDOWS.ilog2() as usize;
const NEVER: u8 = u8::MAX;
/// The place of the page itself among its lines.
const PAGE: usize = 64;

/// For each use, the last window in which each line of a page had it.
pub struct Stamps([[u8; PAGE + 1]; 4]);

impl Default for Stamps {
    fn default() -> Self {
        Self([[NEVER; PAGE + 1]; 4])
    }
}

/// By the figure of an [`Extent`], then by doublings.
type Filed = [[u64; FIRST_USE + 1]; 8];

pub struct Series {
    len: u64,
    windows: Vec<Filed>,
}

impl Default for Series {
    fn default() -> Self {
        Self { len: SHORTEST_WINDOW, windows: Vec::new() }
    }
}

impl Series {
    pub fn window_len(&self) -> u64 {
        self.len
    }

    /// Must come before anything is added to the window that begins at `start`.
    pub fn reach<'a, I: Iterator<Item = &'a mut Stamps>>(&mut self, start: u64, all_stamps: I) {
        let doublings = window_at(start).ilog2().saturating_sub(self.len.ilog2());
        if doublings > 0 {
            let stamps = all_stamps.flat_map(|stamps| stamps.0.as_flattened_mut());
            stamps.for_each(|stamp| *stamp = if *stamp == NEVER { NEVER } else { stamp.unbounded_shr(doublings) });
        }
        for _ in 0..doublings {
            self.len *= 2;
            self.windows = self.windows.chunks(2).map(merge).collect();
        }
        self.windows.resize(self.windows.len().max((start / self.len) as usize + 1), Filed::default());
    }

    /// Adds the lines of one page, by use, to the latest window.
    pub fn add(&mut self, uses: [u64; 4], stamps: &mut Stamps) {
        let now = self.windows.len() - 1;
        let filed = &mut self.windows[now];
        for (kind, (mut lines, stamps)) in
            uses.into_iter().zip(&mut stamps.0).enumerate().filter(|(_, (lines, _))| *lines != 0)
        {
            let mut file = |figure: usize, place: usize| {
                let last = std::mem::replace(&mut stamps[place], now as u8);
                // The top bit of NEVER makes it a first use.
                if let Some(doublings) = (last ^ now as u8).checked_ilog2() {
                    filed[figure][doublings as usize] += 1;
                }
            };
            file(4 + kind, PAGE);
            while lines != 0 {
                file(kind, lines.trailing_zeros() as usize);
                lines &= lines - 1;
            }
        }
    }

    pub fn windows(&self) -> Vec<Window> {
        let window = |(index, filed): (u64, &Filed)| Window {
            start: index * self.len,
            extent: Extent::from_figures(filed.map(|by_doublings| by_doublings.iter().sum())),
            new_lines: filed[3][FIRST_USE],
        };
        (0..).zip(&self.windows).map(window).filter(|window| window.extent.lines.touched > 0).collect()
    }
}

fn merge(pair: &[Filed]) -> Filed {
    let sum = |figure: usize, doublings: usize| pair.iter().map(|filed| filed[figure][doublings]).sum();
    std::array::from_fn(|figure| {
        std::array::from_fn(|doublings| match doublings {
            FIRST_USE => sum(figure, FIRST_USE),
            _ if doublings + 1 == FIRST_USE => 0,
            _ => sum(figure, doublings + 1),
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::{BTreeMap, BTreeSet};

    #[test]
    fn merged_windows_hold_the_distinct_lines_of_their_parts() {
        let (mut random, mut series, mut time) = (fastrand::Rng::with_seed(3), Series::default(), 0);
        let mut stamps: Vec<Stamps> = (0..40).map(|_| Stamps::default()).collect();
        let mut touches = Vec::new();
        for _ in 0..400 {
            series.reach(time, stamps.iter_mut());
            for _ in 0..3 {
                let (page, line) = (random.usize(..stamps.len()), random.u32(..4));
                series.add([0, 0, 0, 1 << line], &mut stamps[page]);
                touches.push((time, page, line));
            }
            time += window_at(time) * if random.u8(..50) == 0 { 200 } else { 1 };
            time -= time % window_at(time);
        }
        assert!(series.window_len() > 100 * SHORTEST_WINDOW);
        let mut expected = BTreeMap::<u64, BTreeSet<_>>::new();
        touches.iter().for_each(|&(time, page, line)| {
            _ = expected.entry(time - time % series.len).or_default().insert((page, line))
        });
        let mut seen = BTreeSet::new();
        let expected = expected.into_iter().map(|(start, lines)| {
            let pages: BTreeSet<_> = lines.iter().map(|&(page, _)| page).collect();
            [
                start,
                lines.len() as u64,
                pages.len() as u64,
                lines.iter().filter(|&&line| seen.insert(line)).count() as u64,
            ]
        });
        let found = series
            .windows()
            .into_iter()
            .map(|at| [at.start, at.extent.lines.touched, at.extent.pages.touched, at.new_lines]);
        assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    }
}
