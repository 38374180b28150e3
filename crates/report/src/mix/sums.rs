//! Sums over instructions that ran. A figure that needs a tally which the recording lacks is `None`.

use super::{Executed, by_kind, instructions};
use abacist_x86::describe::{Description, Precision, Width};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const UNIT: &str = "instructions";

#[derive(Clone, Copy)]
pub struct Work {
    pub instructions: u64,
    /// Those that work on whole vectors.
    pub vector_instructions: u64,
    /// By [`Precision`].
    flops: [Option<u64>; 4],
    pub bytes_read: Option<u64>,
    pub bytes_written: Option<u64>,
}

fn sum(parts: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    parts.into_iter().try_fold(0u64, |sum, part| sum.checked_add(part?))
}

impl Work {
    pub fn of(executed: &[Executed]) -> Self {
        let kinds = by_kind(executed);
        let unless_unknown =
            |figure: Option<u64>| figure.filter(|_| !kinds.iter().any(|it| it.description.is_unknown()));
        let flops = |precision| {
            unless_unknown(sum(kinds.iter().filter_map(|Executed { description, count, tally, .. }| {
                let flops = description.flops.filter(|flops| flops.precision == precision)?;
                Some(
                    description.active_lanes(*count, *tally).and_then(|lanes| lanes.checked_mul(flops.per_lane.into())),
                )
            })))
        };
        let bytes = |sizes: Sizes| {
            unless_unknown(sum(kinds.iter().flat_map(|Executed { description, count, tally, .. }| {
                sizes(description).iter().map(|&size| description.bytes(size, *count, *tally))
            })))
        };
        let vectors = kinds.iter().filter(|kind| matches!(kind.description.width, Width::Bits(_)));
        Self {
            instructions: instructions(&kinds),
            vector_instructions: vectors.map(|kind| kind.count).sum(),
            flops: Precision::ALL.map(flops),
            bytes_read: bytes(READS),
            bytes_written: bytes(WRITES),
        }
    }

    pub fn flops(&self) -> Option<u64> {
        sum(self.flops)
    }

    /// Those of each precision that has any, with its name.
    pub fn flops_by_precision(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let all = Precision::ALL.into_iter().zip(self.flops);
        all.filter_map(|(precision, flops)| Some((precision.name(), flops.filter(|&flops| flops > 0)?)))
    }

    /// FLOPs for each byte moved.
    pub fn arithmetic_intensity(&self) -> Option<f64> {
        let bytes = sum([self.bytes_read, self.bytes_written]).filter(|&bytes| bytes > 0)?;
        Some(self.flops()? as f64 / bytes as f64)
    }

    /// Those that are known beside the instructions, by their keys in JSON.
    pub fn figures(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        let by_precision = ["half_flops", "single_flops", "double_flops", "extended_flops"].into_iter().zip(self.flops);
        let others = [
            ("bytes_read", self.bytes_read),
            ("bytes_written", self.bytes_written),
            ("vector_instructions", Some(self.vector_instructions)),
        ];
        let all = [("flops", self.flops())].into_iter().chain(by_precision).chain(others);
        all.filter_map(|(key, figure)| Some((key, figure?)))
    }
}

type Sizes = fn(&Description) -> &[u32];
const READS: Sizes = |description| &description.reads;
const WRITES: Sizes = |description| &description.writes;

pub struct Histogram {
    /// In JSON.
    pub key: &'static str,
    /// What it counts, and by what.
    pub unit: &'static str,
    pub title: &'static str,
    /// Largest first, unless the labels have an order of their own.
    pub rows: Vec<(String, u64)>,
    pub is_ranked: bool,
}

impl Histogram {
    pub fn total(&self) -> u64 {
        self.rows.iter().fold(0, |sum, (_, count)| sum.saturating_add(*count))
    }

    fn new<K: Ord>(
        [key, unit, title]: [&'static str; 3],
        counts: impl IntoIterator<Item = (K, u64)>,
        label: impl Fn(K) -> String,
    ) -> Self {
        let mut sums = BTreeMap::<K, u64>::new();
        for (key, count) in counts.into_iter().filter(|&(_, count)| count > 0) {
            let sum = sums.entry(key).or_default();
            *sum = sum.saturating_add(count);
        }
        let rows = sums.into_iter().map(|(key, count)| (label(key), count)).collect();
        Self { key, unit, title, rows, is_ranked: false }
    }
}

fn ranked(kinds: &[Executed], key: &'static str, title: &'static str, name: fn(&Description) -> &str) -> Histogram {
    let counts = kinds.iter().map(|kind| (name(&kind.description), kind.count));
    let mut histogram = Histogram { is_ranked: true, ..Histogram::new([key, UNIT, title], counts, Into::into) };
    histogram.rows.sort_by_key(|&(_, count)| Reverse(count));
    histogram
}

pub fn extensions(executed: &[Executed]) -> Histogram {
    ranked(&by_kind(executed), "extensions", "extension", |description| &description.extension)
}

/// The sizes of accesses are left out if they are not known.
pub fn histograms(executed: &[Executed]) -> Vec<Histogram> {
    let kinds = by_kind(executed);
    let accesses = |key, unit, sizes: Sizes| {
        let counts = kinds.iter().flat_map(|Executed { description, count, tally, .. }| {
            sizes(description).iter().map(|&size| Some((size, description.accesses(*count, *tally)?)))
        });
        Some(Histogram::new([key, unit, "size in bytes"], counts.collect::<Option<Vec<_>>>()?, |size| size.to_string()))
    };
    let widths = kinds.iter().map(|kind| (kind.description.width, kind.count));
    let lengths = kinds.iter().map(|kind| (kind.len, kind.count));
    let mut all = vec![
        extensions(&kinds),
        Histogram::new(["vector_widths", UNIT, "vector bits"], widths, |width| match width {
            Width::None => "none".into(),
            Width::Scalar => "scalar".into(),
            Width::Bits(bits) => bits.to_string(),
        }),
        ranked(&kinds, "categories", "category", |description| description.category),
        ranked(&kinds, "mnemonics", "mnemonic", |description| &description.mnemonic),
    ];
    all.extend(accesses("read_sizes", "reads", READS).into_iter().chain(accesses("write_sizes", "writes", WRITES)));
    all.push(Histogram::new(["lengths", UNIT, "length"], lengths, |len| len.to_string()));
    all
}
