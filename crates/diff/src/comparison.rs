//! Subtracts two aligned recordings.

use crate::caveats::{self, Caveat};
use crate::change::Change;
use crate::error::{Error, Result};
use abacist_recording::{Kind, Metric, Recording};
use abacist_report::{Filter, Profile};
use foldhash::HashMap;
use std::cmp::Reverse;
use std::path::{Path, PathBuf};

pub struct Comparison<'a> {
    pub files: &'a [PathBuf; 2],
    pub recordings: &'a [Recording; 2],
    pub profiles: [Profile<'a>; 2],
    pub metrics: Vec<Shared<'a>>,
    /// An index into `metrics`.
    pub shown: usize,
    /// For each metric. The rows sum to them.
    pub totals: Vec<Change>,
    /// Every function that ran in either, largest change first.
    pub rows: Vec<Row<'a>>,
    pub caveats: Vec<Caveat<'a>>,
}

/// A metric that both recordings hold.
pub struct Shared<'a> {
    pub metric: &'a Metric,
    /// Its index in each.
    pub places: [usize; 2],
    pub is_in_trees: bool,
}

pub struct Row<'a> {
    pub name: &'a str,
    pub object: &'a str,
    /// For each metric.
    pub own: Vec<Change>,
    /// For each metric, but known only for those in the trees.
    pub inclusive: Vec<Change>,
    /// Unchanged unless both recordings count them.
    pub calls: Change,
}

impl Row<'_> {
    pub fn has_changed(&self) -> bool {
        self.own.iter().chain([&self.calls]).any(|change| change.amount() != 0)
    }
}

impl<'a> Comparison<'a> {
    pub fn new(
        files: &'a [PathBuf; 2],
        recordings: &'a [Recording; 2],
        filter: &Filter,
        metric: Option<&str>,
    ) -> Result<Self> {
        let metrics = shared_metrics(recordings)?;
        let shown = metric.map_or(Ok(0), |name| find(&metrics, name))?;
        let profile = |side: usize| {
            if recordings[side].total(0) == 0 {
                let metric = recordings[side].schema.metrics[0].name.clone();
                return Err(Error::Nothing { file: files[side].clone(), metric, is_filtered: false });
            }
            Profile::new(&recordings[side], filter, Some(&metrics[shown].metric.name)).map_err(blame(&files[side]))
        };
        let (profiles, (totals, rows, caveats)) = ([profile(0)?, profile(1)?], Default::default());
        let mut comparison = Self { files, recordings, profiles, metrics, shown, totals, rows, caveats };
        comparison.subtract()?;
        comparison.caveats = caveats::find(&comparison);
        Ok(comparison)
    }

    fn subtract(&mut self) -> Result<()> {
        let functions = |side: usize| {
            let profile = &self.profiles[side];
            profile.function_rows(&profile.graph()).map_err(blame(&self.files[side]))
        };
        let functions = [functions(0)?, functions(1)?];
        for (side, functions) in functions.iter().enumerate() {
            if functions.iter().all(|function| function.own[0] == 0) {
                let metric = self.recordings[side].schema.metrics[0].name.clone();
                return Err(Error::Nothing { file: self.files[side].clone(), metric, is_filtered: true });
            }
        }
        // Under a filter on threads, only some metrics are known by function. The shown one is.
        let shown = self.shown_metric();
        self.metrics.retain(|shared| (0..2).all(|side| shared.places[side] < functions[side][0].own.len()));
        self.shown = self.find(&shown.name)?;

        let blank = vec![Change::default(); self.metrics.len()];
        let mut rows: HashMap<(&str, &str), Row> = HashMap::default();
        self.totals = blank.clone();
        for (side, (profile, functions)) in self.profiles.iter().zip(functions).enumerate() {
            for function in functions {
                let (name, object) = (profile.name(function.function), profile.object_path(function.function));
                let new =
                    || Row { name, object, own: blank.clone(), inclusive: blank.clone(), calls: Change::default() };
                let row = rows.entry((name, object)).or_insert_with(new);
                row.calls.0[side] = function.calls.filter(|_| self.counts_calls()).unwrap_or(0);
                for (index, Shared { places, .. }) in self.metrics.iter().enumerate() {
                    row.own[index].0[side] = function.own[places[side]];
                    row.inclusive[index].0[side] = function.inclusive.get(places[side]).copied().unwrap_or(0);
                    self.totals[index].0[side] += function.own[places[side]];
                }
            }
        }
        self.rows = rows.into_values().collect();
        self.rows.sort_unstable_by_key(|row| {
            let amount = row.own[self.shown].amount();
            (Reverse((amount.abs(), amount, row.calls.amount().abs())), row.name, row.object)
        });
        Ok(())
    }

    pub fn shown_metric(&self) -> &'a Metric {
        self.metrics[self.shown].metric
    }

    pub fn find(&self, metric: &str) -> Result<usize> {
        find(&self.metrics, metric)
    }

    pub fn counts_calls(&self) -> bool {
        self.profiles.iter().all(Profile::counts_calls)
    }

    /// Such as `old.out → new.out`.
    pub fn title(&self) -> String {
        self.files.each_ref().map(abacist_launch::printable).join(" → ")
    }

    /// All else that a reader must know to trust the figures.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.shown_metric().kind == Kind::Sampled {
            notes.push("Sampled figures move from run to run, even if the program has not changed.".into());
        }
        let mut runs = self.recordings.iter().flat_map(|recording| &recording.runs);
        let may_move = runs.any(|run| !run.conditions.contains_key("repeatable"));
        if may_move && self.shown_metric().kind != Kind::Sampled && self.rows.iter().any(Row::has_changed) {
            notes.push("Without --repeatable, addresses, hash seeds and clocks can move a count.".into());
        }
        let held = self.recordings.iter().flat_map(|recording| &recording.schema.metrics);
        let mut left_out: Vec<&str> =
            held.map(|metric| &*metric.name).filter(|name| self.find(name).is_err()).collect();
        left_out.extend((self.profiles[0].counts_calls() != self.profiles[1].counts_calls()).then_some("calls"));
        left_out.sort_unstable();
        left_out.dedup();
        if !left_out.is_empty() {
            notes.push(format!("Not compared, because not known for both: {}.", left_out.join(", ")));
        }
        let [old, new] = self.profiles.each_ref().map(Profile::notes);
        notes.extend(old.iter().map(|note| if new.contains(note) { note.clone() } else { format!("Old: {note}") }));
        notes.extend(new.iter().filter(|note| !old.contains(note)).map(|note| format!("New: {note}")));
        notes
    }
}

fn blame(file: &Path) -> impl FnOnce(abacist_report::Error) -> Error {
    |cause| Error::In { file: file.into(), cause }
}

/// Samples of different periods are different metrics.
fn shared_metrics([old, new]: &[Recording; 2]) -> Result<Vec<Shared<'_>>> {
    let shared = new.schema.metrics.iter().enumerate().filter_map(|(place, metric)| {
        let places = [old.schema.metrics.iter().position(|other| other == metric)?, place];
        Some(Shared {
            metric,
            places,
            is_in_trees: places[0] < old.schema.tree_metrics && place < new.schema.tree_metrics,
        })
    });
    let shared: Vec<Shared> = shared.collect();
    if shared.is_empty() { Err(Error::Unlike([old.schema.clone(), new.schema.clone()].into())) } else { Ok(shared) }
}

fn find(metrics: &[Shared], name: &str) -> Result<usize> {
    let names: Vec<&str> = metrics.iter().map(|shared| &*shared.metric.name).collect();
    let unknown = || Error::NoSuchMetric { name: name.into(), shared: names.join(", ") };
    names.iter().position(|known| *known == name).ok_or_else(unknown)
}
