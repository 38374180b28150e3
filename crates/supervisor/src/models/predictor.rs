//! A branch predictor: two-bit counters picked by address and recent outcomes, and each indirect branch's last target.

use std::fmt;
use std::str::FromStr;

/// Events hold so many bits of a branch's address.
const MOST_COUNTERS: u64 = 1 << 23;
const MOST_TARGETS: u64 = 1 << 16;

/// Written `COUNTERS,HISTORY,TARGETS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tables {
    counters: u64,
    history: u64,
    targets: u64,
}

impl Tables {
    pub const DEFAULT: Self = Self { counters: 1 << 14, history: 7, targets: 512 };
}

impl FromStr for Tables {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let Some([counters, history, targets]) = super::three_numbers(text) else {
            return Err("give COUNTERS,HISTORY,TARGETS, such as 16384,7,512");
        };
        if !(counters.is_power_of_two()
            && counters <= MOST_COUNTERS
            && targets.is_power_of_two()
            && targets <= MOST_TARGETS)
        {
            return Err("COUNTERS and TARGETS must be powers of two, up to 8388608 and 65536");
        }
        let fits = history <= counters.ilog2().into();
        fits.then_some(Self { counters, history, targets }).ok_or("there must be at least 2^HISTORY counters")
    }
}

impl fmt::Display for Tables {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{},{},{}", self.counters, self.history, self.targets)
    }
}

pub struct Predictor {
    /// From 2 on, a counter says taken.
    counters: Vec<u8>,
    /// The latest outcomes, which pick a counter's group.
    history: usize,
    /// The bits of an address, which picks the counter in its group.
    address_bits: u32,
    targets: Vec<u64>,
}

impl Predictor {
    pub fn new(Tables { counters, history, targets }: Tables) -> Self {
        let address_bits = counters.ilog2() - history as u32;
        Self { counters: vec![0; counters as usize], history: 0, address_bits, targets: vec![0; targets as usize] }
    }

    #[inline]
    pub fn mispredicts_direction(&mut self, address: u64, is_taken: bool) -> bool {
        let index = (self.history << self.address_bits | address as usize & ((1 << self.address_bits) - 1))
            & (self.counters.len() - 1);
        let counter = self.counters[index];
        self.counters[index] = (counter + 2 * u8::from(is_taken)).saturating_sub(1).min(3);
        self.history = self.history << 1 | usize::from(is_taken);
        (counter >= 2) != is_taken
    }

    #[inline]
    pub fn mispredicts_target(&mut self, address: u64, target: u64) -> bool {
        let index = address as usize & (self.targets.len() - 1);
        std::mem::replace(&mut self.targets[index], target) != target
    }
}
