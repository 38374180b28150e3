//! Callgrind's format, and Cachegrind's, which is a small part of it.

use super::put;
use crate::analysis::{CallGraph, CallTree, SiteTotals, add};
use crate::{Error, MODEL_METRICS, Profile, Result};
use abacist_launch::printable;
use abacist_recording::{FileId, Function, FunctionId, Id, SiteId};
use foldhash::HashSet;
use std::collections::BTreeMap;
use std::fmt::Write as _;

/// The names that Callgrind's readers know.
const EVENTS: [(&str, &str); 4] =
    [("instructions", "Ir"), ("loads", "Dr"), ("stores", "Dw"), ("conditional_branches", "Bc")];

/// An address, and the file and line that it has if they are known.
type Place = (u64, Option<(FileId, u32)>);

#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// A cost's position has at least one of these two.
    pub addresses: bool,
    pub lines: bool,
    pub compresses_names: bool,
    pub demangles: bool,
    /// A PLT stub's cost is its caller's own.
    pub hides_stubs: bool,
}

impl Style {
    pub const FULL: Self =
        Self { addresses: true, lines: true, compresses_names: true, demangles: true, hides_stubs: false };
}

/// What stands above the costs of one dump.
pub struct Heading {
    pub part: usize,
    pub thread: Option<usize>,
    pub descriptions: Vec<String>,
    /// The metrics to write.
    pub events: Vec<usize>,
}

struct Writer<'a> {
    profile: &'a Profile<'a>,
    events: &'a [usize],
    style: Style,
    /// The names that have been spelt out, by kind and number.
    defined: HashSet<(&'static str, usize)>,
    file: Option<FileId>,
    totals: Vec<u64>,
    out: String,
}

pub fn callgrind(profile: &Profile) -> Result<String> {
    let has_calls = profile.require_tree().is_ok();
    let metrics = if has_calls { profile.recording.schema.tree_metrics } else { profile.metrics().len() };
    // The shown one is first, since gprof2dot reads no other.
    let events: Vec<usize> =
        std::iter::once(profile.metric).chain((0..metrics).filter(|&metric| metric != profile.metric)).collect();
    let notes = profile.notes().into_iter().map(|note| format!("Note: {note}"));
    let metrics = events.iter().map(|&event| &profile.metrics()[event]);
    let meanings =
        metrics.map(|metric| format!("{}: {}, {}", event_name(profile, &metric.name), metric.name, metric.kind));
    let heading = Heading { part: 1, thread: None, descriptions: notes.chain(meanings).collect(), events };
    let pid = profile.threads.first().map_or(0, |first| first.process.pid);
    Ok(preamble(pid, &profile.title()) + &callgrind_part(profile, &heading, Style::FULL)?)
}

/// A model's count of accesses or branches has the better claim to a name.
fn event_name<'a>(profile: &Profile, metric: &'a str) -> &'a str {
    let is_claimed = |name| {
        MODEL_METRICS.iter().any(|&(ours, theirs)| theirs == name && profile.recording.schema.find(ours).is_some())
    };
    let mut names = MODEL_METRICS.iter().chain(EVENTS.iter().filter(|&&(_, theirs)| !is_claimed(theirs)));
    names.find(|(ours, _)| *ours == metric).map_or(metric, |(_, theirs)| theirs)
}

/// The metrics that Valgrind has these names for.
pub fn find_events(profile: &Profile, names: &[&str]) -> Result<Vec<usize>> {
    let known: Vec<&str> = profile.metrics().iter().map(|metric| event_name(profile, &metric.name)).collect();
    let unknown = |name: &str| Error::NoSuchMetric { name: name.into(), known: known.join(", ") };
    names.iter().map(|name| known.iter().position(|known| known == name).ok_or_else(|| unknown(name))).collect()
}

/// The start of a Callgrind file, which one or more parts follow.
pub fn preamble(pid: u64, command: &str) -> String {
    let creator = concat!("abacist-", env!("CARGO_PKG_VERSION"));
    format!("# callgrind format\nversion: 1\ncreator: {creator}\npid: {pid}\ncmd: {}\n", printable(command))
}

pub fn callgrind_part(profile: &Profile, heading: &Heading, style: Style) -> Result<String> {
    let (tree, sites) = match profile.require_tree() {
        Ok(()) => (CallTree::merge(profile, &profile.threads, true), profile.site_totals().ok()),
        Err(_) => (CallTree::default(), Some(profile.site_totals()?)),
    };
    let graph = CallGraph::new(&tree, profile.catalog);
    let (calls, callers) = (graph.arcs_by(|arc| arc.caller), graph.arcs_by(|arc| arc.callee));
    let is_hidden = |function: FunctionId| {
        let is_stub = profile.name(function).ends_with("@plt") || profile.name(function) == "[plt]";
        let charged = || callers[function].iter().map(|&arc| graph.entering[arc][0]).sum::<u64>();
        style.hides_stubs && is_stub && calls[function].is_empty() && charged() == graph.own[function.index()][0]
    };
    let mut writer = Writer::new(profile, heading, style);
    for (function, _) in profile.catalog.functions.iter().filter(|&(function, _)| !is_hidden(function)) {
        // A filter can leave the tree with only a part of a function's cost, and then its lines are unknown.
        let own = &graph.own[function.index()];
        let sites = sites.as_ref().filter(|sites| sites.of_function(function).starts_with(own));
        if graph.is_present[function] || sites.is_some_and(|sites| !sites.by_function[function].is_empty()) {
            writer.function(function, own, sites);
            calls[function].iter().for_each(|&arc| writer.call(&graph, arc, is_hidden(graph.arcs[arc].callee)));
        }
    }

    let mut out = format!("part: {}\n", heading.part);
    heading.thread.into_iter().for_each(|thread| put!(out, "thread: {thread}"));
    let positions =
        [(style.addresses, " instr"), (style.lines, " line")].map(|(has, name)| if has { name } else { "" });
    let ((descriptions, names, summary), positions) = (writer.frame(heading), positions.concat());
    put!(
        out,
        "\n{descriptions}\npositions:{positions}\nevents:{names}\nsummary:{summary}\n{}\ntotals:{summary}",
        writer.out
    );
    Ok(out)
}

pub fn cachegrind(profile: &Profile, command: &str, heading: &Heading, style: Style) -> Result<String> {
    let style = Style { addresses: false, lines: true, compresses_names: false, ..style };
    let (sites, mut writer) = (profile.site_totals()?, Writer::new(profile, heading, style));
    for (id, function) in profile.catalog.functions.iter() {
        let mut current = None;
        for (place, costs) in writer.by_place(id, &sites) {
            let file = place.1.map(|(file, _)| file);
            if current.replace(file) != Some(file) {
                writer.file = file;
                writer.name_file("fl", file);
                writer.name("fn", ("function", 0), writer.function_name(function));
            }
            writer.own_cost(place, &costs);
        }
    }
    let (descriptions, names, summary) = writer.frame(heading);
    Ok(format!("{descriptions}cmd: {}\nevents:{names}\n{}summary:{summary}\n", printable(command), writer.out))
}

impl<'a> Writer<'a> {
    fn new(profile: &'a Profile<'a>, heading: &'a Heading, style: Style) -> Self {
        let (defined, file, out) = Default::default();
        Self { profile, events: &heading.events, style, defined, file, totals: vec![0; profile.metrics().len()], out }
    }

    /// The lines of description, and the events' names and totals, each after a space.
    fn frame(&self, heading: &Heading) -> (String, String, String) {
        (
            heading.descriptions.iter().map(|text| format!("desc: {}\n", printable(text))).collect(),
            self.events
                .iter()
                .flat_map(|&event| [" ", event_name(self.profile, &self.profile.metrics()[event].name)])
                .collect(),
            self.events.iter().map(|&event| format!(" {}", self.totals[event])).collect(),
        )
    }

    fn function(&mut self, function: FunctionId, own: &[u64], sites: Option<&SiteTotals>) {
        self.out.push('\n');
        let start = self.start(function);
        self.name_function(["ob", "fl", "fn"], function);
        self.file = start.1.map(|(file, _)| file);
        match sites {
            Some(sites) => {
                self.by_place(function, sites).iter().for_each(|(&place, costs)| self.own_cost(place, costs))
            }
            None => self.own_cost(start, own),
        }
    }

    /// Without addresses, the instructions of a line are one place.
    fn by_place(&self, function: FunctionId, sites: &SiteTotals) -> BTreeMap<Place, Vec<u64>> {
        let mut places = BTreeMap::new();
        for &site in &sites.by_function[function] {
            let ((address, source), costs) = (self.place(site), sites.of(site));
            let place = (if self.style.addresses { address } else { 0 }, source);
            add(places.entry(place).or_insert_with(|| vec![0; costs.len()]), costs);
        }
        places
    }

    fn own_cost(&mut self, place: Place, costs: &[u64]) {
        add(&mut self.totals, costs);
        self.enter_file(place);
        self.cost_line(place, costs);
    }

    fn call(&mut self, graph: &CallGraph, index: usize, is_hidden: bool) {
        let arc = graph.arcs[index];
        let place = arc.call_site.map_or(self.start(arc.caller), |site| self.place(site));
        if is_hidden {
            return self.own_cost(place, &graph.entering[index]);
        }
        self.enter_file(place);
        self.name_function(["cob", "cfi", "cfn"], arc.callee);
        // Readers take a cost after `calls=0` for the caller's own, so a call that was not counted is written as one.
        let _ = write!(self.out, "calls={} ", arc.calls.max(1));
        self.position(self.start(arc.callee));
        self.out.push('\n');
        self.cost_line(place, &graph.entering[index]);
    }

    fn position(&mut self, (address, source): Place) {
        let line = source.map_or(0, |(_, line)| line);
        let _ = match (self.style.addresses, self.style.lines) {
            (true, true) => write!(self.out, "{address:#x} {line}"),
            (true, false) => write!(self.out, "{address:#x}"),
            (false, _) => write!(self.out, "{line}"),
        };
    }

    fn cost_line(&mut self, place: Place, costs: &[u64]) {
        self.position(place);
        for &event in self.events {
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
        self.name(function_key, ("function", id.index() + 1), self.function_name(function));
    }

    fn function_name<'f>(&self, function: &'f Function) -> &'f str {
        function.symbol.as_ref().filter(|_| !self.style.demangles).unwrap_or(&function.name)
    }

    fn name_file(&mut self, key: &str, file: Option<FileId>) {
        let path = file.map_or("", |file| &self.profile.catalog.files[file].path);
        self.name(key, ("file", file.map_or(1, |file| file.index() + 2)), path);
    }

    fn name(&mut self, key: &str, (kind, number): (&'static str, usize), name: &str) {
        let shown = || printable(if name.trim().is_empty() { "???" } else { name });
        if !self.style.compresses_names {
            put!(self.out, "{key}={}", shown());
        } else if self.defined.insert((kind, number)) {
            put!(self.out, "{key}=({number}) {}", shown());
        } else {
            put!(self.out, "{key}=({number})");
        }
    }
}
