//! Callgrind's format, with addresses and lines.

use super::put;
use crate::analysis::{CallGraph, CallTree, SiteTotals, add};
use crate::{MODEL_METRICS, Profile, Result};
use abacist_launch::printable;
use abacist_recording::{FileId, FunctionId, Id, SiteId};
use foldhash::HashSet;

/// The names that Callgrind's readers know.
const EVENTS: [(&str, &str); 4] =
    [("instructions", "Ir"), ("loads", "Dr"), ("stores", "Dw"), ("conditional_branches", "Bc")];

/// An address, and the file and line that it has if they are known.
type Place = (u64, Option<(FileId, u32)>);

struct Writer<'a> {
    profile: &'a Profile<'a>,
    /// The metrics to write. The shown one is first, since gprof2dot reads no other.
    events: Vec<usize>,
    /// The names that have been spelt out, by kind and number.
    defined: HashSet<(&'static str, usize)>,
    file: Option<FileId>,
    totals: Vec<u64>,
    out: String,
}

/// A model's count of accesses or branches has the better claim to a name.
fn event_name<'a>(profile: &Profile, metric: &'a str) -> &'a str {
    let is_claimed = |name| {
        MODEL_METRICS.iter().any(|&(ours, theirs)| theirs == name && profile.recording.schema.find(ours).is_some())
    };
    let mut names = MODEL_METRICS.iter().chain(EVENTS.iter().filter(|&&(_, theirs)| !is_claimed(theirs)));
    names.find(|(ours, _)| *ours == metric).map_or(metric, |(_, theirs)| theirs)
}

pub fn callgrind(profile: &Profile) -> Result<String> {
    let has_calls = profile.require_tree().is_ok();
    let (tree, sites, metrics) = if has_calls {
        let tree = CallTree::merge(profile, &profile.threads, true);
        (tree, profile.site_totals().ok(), profile.recording.schema.tree_metrics)
    } else {
        (CallTree::default(), Some(profile.site_totals()?), profile.metrics().len())
    };
    let graph = CallGraph::new(&tree, profile.catalog);
    let arcs = graph.arcs_by(|arc| arc.caller);
    let events =
        std::iter::once(profile.metric).chain((0..metrics).filter(|&metric| metric != profile.metric)).collect();
    let (defined, file, out) = Default::default();
    let mut writer = Writer { profile, events, defined, file, totals: vec![0; metrics], out };
    for (function, _) in profile.catalog.functions.iter() {
        // A filter can leave the tree with only a part of a function's cost, and then its lines are unknown.
        let own = &graph.own[function.index()];
        let sites = sites.as_ref().filter(|sites| sites.of_function(function).starts_with(own));
        if graph.is_present[function] || sites.is_some_and(|sites| !sites.by_function[function].is_empty()) {
            writer.function(function, own, sites);
            arcs[function].iter().for_each(|&arc| writer.call(&graph, arc));
        }
    }
    Ok(writer.finish())
}

impl Writer<'_> {
    fn finish(self) -> String {
        let Self { profile, events, totals, out: body, .. } = self;
        let mut out = String::from("# callgrind format\nversion: 1\n");
        put!(out, "creator: abacist-{}", env!("CARGO_PKG_VERSION"));
        put!(
            out,
            "pid: {}\ncmd: {}\npart: 1\n",
            profile.threads.first().map_or(0, |first| first.process.pid),
            profile.title()
        );
        profile.notes().iter().for_each(|note| put!(out, "desc: Note: {}", printable(note)));
        let (mut names, mut summary) = (String::new(), String::new());
        for (metric, total) in events.iter().map(|&event| (&profile.metrics()[event], totals[event])) {
            let name = event_name(profile, &metric.name);
            put!(out, "desc: {name}: {}, {}", metric.name, metric.kind);
            names.extend([" ", name]);
            summary.push_str(&format!(" {total}"));
        }
        put!(out, "\npositions: instr line\nevents:{names}\nsummary:{summary}\n{body}\ntotals:{summary}");
        out
    }

    fn function(&mut self, function: FunctionId, own: &[u64], sites: Option<&SiteTotals>) {
        self.out.push('\n');
        let start = self.start(function);
        self.name_function(["ob", "fl", "fn"], function);
        self.file = start.1.map(|(file, _)| file);
        match sites {
            Some(sites) => sites.by_function[function].iter().for_each(|&site| {
                self.own_cost(self.place(site), sites.of(site));
            }),
            None => self.own_cost(start, own),
        }
    }

    fn own_cost(&mut self, place: Place, costs: &[u64]) {
        add(&mut self.totals, costs);
        self.enter_file(place);
        self.cost_line(place, costs);
    }

    fn call(&mut self, graph: &CallGraph, index: usize) {
        let arc = graph.arcs[index];
        let place = arc.call_site.map_or(self.start(arc.caller), |site| self.place(site));
        self.enter_file(place);
        self.name_function(["cob", "cfi", "cfn"], arc.callee);
        let (address, source) = self.start(arc.callee);
        // Readers take a cost after `calls=0` for the caller's own, so an arc that was only sampled has one call.
        put!(self.out, "calls={} {address:#x} {}", arc.calls.max(1), source.map_or(0, |(_, line)| line));
        self.cost_line(place, &graph.entering[index]);
    }

    fn cost_line(&mut self, (address, source): Place, costs: &[u64]) {
        use std::fmt::Write as _;
        let _ = write!(self.out, "{address:#x} {}", source.map_or(0, |(_, line)| line));
        for &event in &self.events {
            let _ = write!(self.out, " {}", costs[event]);
        }
        self.out.push('\n');
    }

    fn start(&self, function: FunctionId) -> Place {
        let function = &self.profile.catalog.functions[function];
        (function.address.unwrap_or(0), function.source)
    }

    fn place(&self, site: SiteId) -> Place {
        let site = &self.profile.catalog.sites[site];
        let position = site.position.map(|position| self.profile.catalog.positions[position]);
        (site.address, position.map(|position| (position.file, position.line)))
    }

    fn enter_file(&mut self, (_, source): Place) {
        if let Some((file, _)) = source.filter(|&(file, _)| self.file != Some(file)) {
            self.file = Some(file);
            self.name_file("fi", self.file);
        }
    }

    fn name_function(&mut self, [object_key, file_key, function_key]: [&str; 3], id: FunctionId) {
        let function = &self.profile.catalog.functions[id];
        self.name(object_key, ("object", function.object.index() + 1), self.profile.object_path(id));
        self.name_file(file_key, function.source.map(|(file, _)| file));
        self.name(function_key, ("function", id.index() + 1), &function.name);
    }

    fn name_file(&mut self, key: &str, file: Option<FileId>) {
        let path = file.map_or("", |file| &self.profile.catalog.files[file].path);
        self.name(key, ("file", file.map_or(1, |file| file.index() + 2)), path);
    }

    fn name(&mut self, key: &str, (kind, number): (&'static str, usize), name: &str) {
        if self.defined.insert((kind, number)) {
            put!(self.out, "{key}=({number}) {}", printable(if name.trim().is_empty() { "???" } else { name }));
        } else {
            put!(self.out, "{key}=({number})");
        }
    }
}
