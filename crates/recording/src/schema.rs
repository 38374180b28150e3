//! What a recording measures.

use serde::{Deserialize, Serialize};
use std::fmt;

pub const MOST_METRICS: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema {
    /// As `std::env::consts::ARCH` spells it. It says how to read the bytes of code.
    pub architecture: String,
    /// Views show the first unless asked for another.
    pub metrics: Vec<Metric>,
    /// How many of the metrics, from the first on, the calling-context trees hold. With 0 there are no trees.
    pub tree_metrics: usize,
    /// A sampler sees stacks, but no calls.
    pub counts_calls: bool,
}

impl Schema {
    /// For this processor, and without trees.
    pub fn flat(metrics: Vec<Metric>) -> Self {
        Self { architecture: std::env::consts::ARCH.into(), metrics, tree_metrics: 0, counts_calls: false }
    }

    /// For this processor, with every metric in the trees and no counts of calls.
    pub fn with_stacks(metrics: Vec<Metric>) -> Self {
        Self { tree_metrics: metrics.len(), ..Self::flat(metrics) }
    }

    /// For this processor, with every metric in the trees, and counts of calls.
    pub fn with_calls(metrics: Vec<Metric>) -> Self {
        Self { counts_calls: true, ..Self::with_stacks(metrics) }
    }

    pub fn find(&self, metric: &str) -> Option<usize> {
        self.metrics.iter().position(|candidate| candidate.name == metric)
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for metric in &self.metrics {
            write!(f, "{} {}", metric.kind, metric.name)?;
            metric.nanoseconds_each.map_or(Ok(()), |period| write!(f, " of {period} ns"))?;
            f.write_str(", ")?;
        }
        let contexts = match (self.tree_metrics, self.counts_calls) {
            (0, _) => "no call tree",
            (_, false) => "stacks",
            (_, true) => "a call tree",
        };
        write!(f, "with {contexts}, on {}", self.architecture)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metric {
    /// Its key in JSON: a letter, then letters, digits and underscores.
    pub name: String,
    pub kind: Kind,
    /// The time that one unit stands for, as a sample's period does.
    pub nanoseconds_each: Option<u64>,
}

impl Metric {
    pub fn new(name: &str, kind: Kind) -> Self {
        Self { name: name.into(), kind, nanoseconds_each: None }
    }

    pub fn samples(period_nanoseconds: u64) -> Self {
        Self { nanoseconds_each: Some(period_nanoseconds), ..Self::new("samples", Kind::Sampled) }
    }

    /// The time that `cost` stands for, if any.
    pub fn seconds(&self, cost: u64) -> Option<f64> {
        self.nanoseconds_each.map(|each| cost as f64 * each as f64 / 1e9)
    }
}

/// How far a figure can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Exact,
    Hardware,
    Sampled,
    Modelled,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Exact => "exact",
            Self::Hardware => "hardware",
            Self::Sampled => "sampled",
            Self::Modelled => "modelled",
        })
    }
}
