//! The models, with and without a filter, against plain ones.

use super::processor::Processor;
use super::{Cost, Costs, Geometry, ModelOptions};
use crate::streams::Intricate;
use abacist_protocol::memory::{Description, FILTERED_SETS, Form, LINE_BYTES, Note, Site, What};
use abacist_protocol::store::CounterId;
use std::collections::HashMap;

/// Each set lists its lines with the time of their last use.
struct PlainCache {
    geometry: Geometry,
    sets: HashMap<u64, HashMap<u64, u64>>,
    time: u64,
}

impl PlainCache {
    fn misses(&mut self, address: u64, bytes: u64) -> bool {
        let (ways, line_bytes) = (self.geometry.ways, self.geometry.line);
        let mut misses = false;
        for line in (address..address + bytes).map(|byte| byte / line_bytes) {
            let set = self.sets.entry(line % (self.geometry.bytes / ways / line_bytes)).or_default();
            self.time += 1;
            misses |= set.insert(line, self.time).is_none();
            if set.len() as u64 > ways {
                let oldest = *set.values().min().unwrap();
                set.retain(|_, time| *time != oldest);
            }
        }
        misses
    }
}

/// The same accesses go to plain caches, and as notes to the model.
struct Pair {
    plain: [PlainCache; 3],
    expected: Costs,
    model: (Processor, Intricate),
    found: Costs,
    notes: u32,
}

impl Pair {
    fn expect(&mut self, cache: usize, address: u64, bytes: u64, costs: [Cost; 2]) {
        if self.plain[cache].misses(address, bytes) {
            self.expected[costs[0] as usize] += 1;
            self.expected[costs[1] as usize] += u64::from(self.plain[2].misses(address, bytes));
        }
    }

    fn expect_data(&mut self, address: u64, bytes: u64, is_write: bool) {
        let costs = [[Cost::D1ReadMisses, Cost::LlReadMisses], [Cost::D1WriteMisses, Cost::LlWriteMisses]];
        self.expect(1, address, bytes, costs[usize::from(is_write)]);
    }

    fn note(&mut self, what: What, value: u64) {
        self.notes += 1;
        let note = Note::new(value, Site::new(CounterId(self.notes), 0).label(what), 0);
        self.model.0.take(note, &mut self.model.1, &mut |_, cost, amount| self.found[cost as usize] += amount).unwrap();
    }

    fn repeat_move(&mut self, [from, to]: [u64; 2], bytes: u16, rounds: u64, is_downwards: bool) {
        for (address, writes) in [(from, false), (to, true)] {
            let description = Description {
                form: Form::Repeated,
                bytes,
                reads: !writes,
                writes,
                lanes: 0,
                scale: 0,
                is_narrow: false,
            };
            [rounds, u64::from(is_downwards) << 10, address]
                .into_iter()
                .for_each(|operand| self.note(What::OPERAND, operand));
            self.note(What::DESCRIPTION, description.encode());
        }
        self.note(What::DONE, 0);
        for distance in (0..rounds).map(|round| round * u64::from(bytes)) {
            for (start, is_write) in [(from, false), (to, true)] {
                self.expect_data(
                    if is_downwards { start - distance } else { start + distance },
                    bytes.into(),
                    is_write,
                );
            }
        }
    }
}

#[test]
fn the_caches_miss_as_plain_ones_do() {
    let mut filtered = 0;
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut geometry = |sets: &[u64]| {
            let (ways, sets) = (random.u64(1..6), sets[random.usize(..sets.len())]);
            let line = if seed % 2 == 0 { 64 } else { 16 << random.u32(..4) };
            format!("{},{ways},{line}", sets * ways * line).parse().unwrap()
        };
        let first_sets: &[u64] = if seed % 2 == 0 { &[64, 128, 192] } else { &[1, 3, 16] };
        let (i1, d1, ll) = (geometry(first_sets), geometry(first_sets), geometry(&[100, 256]));
        let options = ModelOptions { cache: true, i1, d1, ll, ..ModelOptions::default() };
        let plain = [i1, d1, ll].map(|geometry| PlainCache { geometry, sets: HashMap::new(), time: 0 });
        let (expected, found) = Default::default();
        let mut pair =
            Pair { plain, expected, model: (Processor::new(&options), Intricate::default()), found, notes: 0 };
        let mut filter = [0; FILTERED_SETS as usize];
        let mut address = 1 << 20;
        for _ in 0..4000 {
            address = if random.bool() {
                address + random.u64(..40)
            } else {
                (1 << 20) + (random.u64(..1 << 17) >> random.u32(..6))
            };
            let (bytes, is_write) = (1u16 << random.u32(..7), random.bool());
            let [first, last] = [address, address + u64::from(bytes) - 1].map(|byte| byte / LINE_BYTES);
            match random.u8(..50) {
                0 => {
                    pair.repeat_move(
                        [address, address + random.u64(..9000)],
                        bytes.min(8),
                        random.u64(..150),
                        is_write,
                    );
                    filter.fill(0);
                }
                1..10 => {
                    pair.note(What::FETCH, address);
                    pair.expect(0, address, 1, [Cost::I1Misses, Cost::LlInstructionMisses]);
                }
                _ => {
                    pair.expect_data(address, bytes.into(), is_write);
                    if d1.suits_filter() && filter[(first % FILTERED_SETS) as usize] == last {
                        filtered += 1;
                    } else {
                        [first, last].into_iter().for_each(|line| filter[(line % FILTERED_SETS) as usize] = line);
                        pair.note(What::access(bytes, is_write), address);
                    }
                }
            }
        }
        assert_eq!(pair.found, pair.expected, "with {i1}, {d1} and {ll}");
        assert!(pair.found[Cost::LlWriteMisses as usize] > 0);
    }
    assert!(filtered > 3000);
}
