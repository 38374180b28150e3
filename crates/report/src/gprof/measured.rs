//! A recording's figures in gprof's terms. Nothing is estimated, so there is no need for cycles.

use super::{Arc, Entry, Listing, Unit};
use crate::analysis::sections;
use crate::{Profile, Result, fit};
use abacist_recording::{FunctionId, Id};

/// gprof's columns have room for four digits before the point.
const WIDEST_FIGURE: f64 = 10_000.0;

impl Listing {
    /// It has arcs only if the recording counts calls.
    pub fn measured(profile: &Profile) -> Result<Self> {
        let (graph, metric) = (profile.graph(), profile.metric);
        let mut entries: Vec<Entry> = profile.catalog.functions.iter().map(|(id, _)| entry(profile, id)).collect();
        for row in profile.function_rows(&graph)? {
            let entry = &mut entries[row.function.index()];
            (entry.own, entry.is_hidden_from_flat, entry.is_hidden_from_graph) = (row.own[metric] as f64, false, false);
        }
        let mut arcs = Vec::new();
        if profile.has_call_costs() {
            for (id, _) in graph.is_present.iter().filter(|&(_, &is_present)| is_present) {
                let (entry, own) = (&mut entries[id.index()], graph.own[id.index()][metric]);
                (entry.own, entry.children) = (own as f64, (graph.inclusive[id.index()][metric] - own) as f64);
                (entry.calls, entry.is_hidden_from_graph) = (graph.calls[id], false);
            }
            for (index, arc) in graph.arcs.iter().enumerate() {
                let (caller, callee, own) = (arc.caller.index(), arc.callee.index(), graph.entering_own[index][metric]);
                let children = (graph.entering[index][metric] - own) as f64;
                arcs.push(Arc { caller, callee, calls: arc.calls, own: own as f64, children });
                if caller == callee {
                    entries[callee].calls -= arc.calls;
                    entries[callee].recursive_calls = arc.calls;
                }
            }
        }
        Ok(Self { arcs, ..Self::of(profile, entries) })
    }

    /// With an entry for each line of each function, and no calls.
    pub fn by_line(profile: &Profile) -> Result<Self> {
        let (totals, mut entries) = (profile.site_totals()?, Vec::new());
        for (function, _) in profile.catalog.functions.iter() {
            let whole = Entry { is_hidden_from_flat: false, ..entry(profile, function) };
            let mut unplaced = totals.of_function(function)[profile.metric];
            for section in sections(profile, &totals, function).iter().filter(|section| section.inlined.is_none()) {
                let file = fit::file_name(&profile.catalog.files[section.file].path);
                for (number, line) in &section.lines {
                    let name = format!("{} ({file}:{number})", whole.name);
                    entries.push(Entry { name, own: line.costs[profile.metric] as f64, ..whole.clone() });
                    unplaced -= line.costs[profile.metric];
                }
            }
            entries.extend((unplaced > 0).then_some(Entry { own: unplaced as f64, ..whole }));
        }
        Ok(Self::of(profile, entries))
    }

    fn of(profile: &Profile, entries: Vec<Entry>) -> Self {
        let (metric, total) = (profile.shown_metric(), profile.total(profile.metric) as f64);
        let unit = if let Some(seconds) = metric.seconds(1) {
            Unit { name: "seconds".into(), samples_each: 1.0 / seconds, base: ('s', 1.0 / seconds), granularity: 1 }
        } else {
            let mut scales = ["", "K", "M", "G", "T", "P"].into_iter().zip((0..).map(|power| 1000f64.powi(power)));
            let (prefix, samples_each) = scales.find(|(_, scale)| total / scale < WIDEST_FIGURE).unwrap_or(("E", 1e18));
            let name = format!("{prefix}{}", metric.name.replace("instructions", "instrs"));
            Unit { name, samples_each, base: (metric.name.chars().next().unwrap_or(' '), 1.0), granularity: 1 }
        };
        Self { unit, total, entries, arcs: Vec::new() }
    }
}

impl Profile<'_> {
    /// Whether gprof's call graph can be filled in.
    pub fn has_call_costs(&self) -> bool {
        self.counts_calls() && self.require_tree().is_ok()
    }
}

fn entry(profile: &Profile, id: FunctionId) -> Entry {
    let function = &profile.catalog.functions[id];
    let symbol = function.symbol.as_ref().unwrap_or(&function.name).clone();
    Entry {
        name: function.name.clone(),
        symbol,
        is_hidden_from_flat: true,
        is_hidden_from_graph: true,
        ..Entry::default()
    }
}
