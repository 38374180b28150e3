//! How much memory a run touched.

use serde::{Deserialize, Serialize};

pub const LINE_BYTES: u64 = 64;
pub const PAGE_BYTES: u64 = 4096;

/// Numbers of distinct lines, or pages. One may be in several of the first three, and is in `touched` once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uses {
    pub loaded: u64,
    pub stored: u64,
    pub executed: u64,
    pub touched: u64,
}

impl Uses {
    pub const NAMES: [&str; 4] = ["loaded", "stored", "executed", "touched"];

    pub fn figures(self) -> [u64; 4] {
        [self.loaded, self.stored, self.executed, self.touched]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub lines: Uses,
    pub pages: Uses,
}

impl Extent {
    /// The lines, then the pages.
    pub fn from_figures([a, b, c, d, e, f, g, h]: [u64; 8]) -> Self {
        let uses = |[loaded, stored, executed, touched]: [u64; 4]| Uses { loaded, stored, executed, touched };
        Self { lines: uses([a, b, c, d]), pages: uses([e, f, g, h]) }
    }

    pub fn figures(self) -> [u64; 8] {
        let (lines, pages) = (self.lines.figures(), self.pages.figures());
        std::array::from_fn(|index| if index < 4 { lines[index] } else { pages[index - 4] })
    }
}

impl std::iter::Sum for Extent {
    fn sum<I: Iterator<Item = Self>>(extents: I) -> Self {
        let add = |sum: [u64; 8], more: [u64; 8]| std::array::from_fn(|index| sum[index].saturating_add(more[index]));
        Self::from_figures(extents.map(Self::figures).fold([0; 8], add))
    }
}

/// What a thread touched in a stretch of its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub start: u64,
    pub extent: Extent,
    /// The lines that it had not touched before.
    pub new_lines: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThreadFootprint {
    pub pid: u64,
    pub tid: u64,
    pub extent: Extent,
    /// In instructions.
    pub window_len: u64,
    pub windows: Vec<Window>,
}

/// A line counts once in its process, however many threads touch it, and processes add up.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint {
    /// A file's path, or a name in brackets. They add up to the whole.
    pub mappings: Vec<(String, Extent)>,
    pub threads: Vec<ThreadFootprint>,
}
