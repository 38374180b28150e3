//! gprof's flat profile and call graph. The figures are measured, from a recording, or a front end's estimates.

mod graph;
mod measured;

use crate::export::put;
use abacist_launch::printable;

/// SI prefixes, from 10^12 down.
const PREFIXES: [char; 11] = ['T', 'G', 'M', 'K', ' ', 'm', 'u', 'n', 'p', 'f', 'a'];

const FLAT_EXPLANATION: &str = "
 % time       The function's own share of the total.
 cumulative   Its own cost, and that of all the functions above it.
 self         Its own cost, which the table is sorted by.
 calls        How often others called it; blank if that is unknown, or never.
 self/call    Its own cost for each of those calls.
 total/call   The same, with the cost of all that it called.
";

/// Costs are in samples.
pub struct Listing {
    pub unit: Unit,
    /// What the flat profile's shares are of.
    pub total: f64,
    pub entries: Vec<Entry>,
    pub arcs: Vec<Arc>,
}

pub struct Unit {
    /// Such as `seconds`.
    pub name: String,
    pub samples_each: f64,
    /// The letter for the unit in costs per call, and how many samples make one of those.
    pub base: (char, f64),
    /// The bytes of code that one sample covers.
    pub granularity: u64,
}

/// A function, or a cycle of them.
#[derive(Clone, Default)]
pub struct Entry {
    pub name: String,
    /// Its mangled name, which gprof sorts by.
    pub symbol: String,
    /// The file of a static function.
    pub file: Option<String>,
    pub own: f64,
    pub children: f64,
    /// From others.
    pub calls: u64,
    pub recursive_calls: u64,
    pub kind: Kind,
    pub is_hidden_from_flat: bool,
    pub is_hidden_from_graph: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Function,
    /// It is in the cycle that has this index among the entries.
    Member(usize),
    Cycle {
        number: usize,
    },
}

/// Its ends index the entries.
#[derive(Clone, Copy)]
pub struct Arc {
    pub caller: usize,
    pub callee: usize,
    pub calls: u64,
    /// The parts of the callee's costs that are due to this caller.
    pub own: f64,
    pub children: f64,
}

#[derive(Clone, Copy)]
pub struct Style {
    pub flat: bool,
    pub graph: bool,
    pub is_brief: bool,
    pub shows_unused: bool,
    /// Of the index.
    pub width: usize,
}

impl Default for Style {
    fn default() -> Self {
        Self { flat: true, graph: true, is_brief: true, shows_unused: false, width: 80 }
    }
}

impl Entry {
    pub fn is_function(&self) -> bool {
        !matches!(self.kind, Kind::Cycle { .. })
    }

    fn is_used(&self) -> bool {
        self.calls > 0 || self.own > 0.0
    }
}

impl Listing {
    /// What is called as one: a function's cycle, or else the function.
    pub fn whole(&self, index: usize) -> usize {
        if let Kind::Member(cycle) = self.entries[index].kind { cycle } else { index }
    }

    pub fn is_recursive(&self, arc: &Arc) -> bool {
        self.whole(arc.caller) == self.whole(arc.callee)
    }

    pub fn text(&self, style: Style) -> String {
        let parts = [style.flat.then(|| self.flat(style)), style.graph.then(|| graph::text(self, style))];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\u{c}\n")
    }

    fn flat(&self, style: Style) -> String {
        let Unit { name: unit, samples_each, base: (letter, samples_per_base), .. } = &self.unit;
        let mut entries: Vec<&Entry> = self.entries.iter().filter(|entry| entry.is_function()).collect();
        entries.sort_by(|a, b| b.own.total_cmp(&a.own).then(b.calls.cmp(&a.calls)).then(a.symbol.cmp(&b.symbol)));
        let per_call = |entry: &Entry, cost: f64, scale: f64| scale * cost / samples_per_base / entry.calls as f64;
        let called = entries.iter().filter(|entry| entry.calls > 0);
        let dearest = called.map(|entry| per_call(entry, entry.own + entry.children, 1.0)).fold(0.0, f64::max);
        let mut scales = PREFIXES.into_iter().zip((-4..).map(|power| 1000f64.powi(power)));
        let (prefix, scale) =
            scales.find(|(_, scale)| (1.0..1000.0).contains(&(scale * dearest))).unwrap_or(('T', 1e-12));

        let (mut out, unit, rate) = (String::new(), printable(unit), printable(format!("{prefix}{letter}/call")));
        put!(out, "Flat profile:\n\nEach sample counts as {} {unit}.", general(1.0 / samples_each));
        if self.total <= 0.0 {
            put!(out, " no time accumulated\n");
        }
        put!(out, "  %   cumulative   self              self     total           ");
        put!(out, " time {unit:>9.9}  {unit:>8.8}    calls {rate:>8} {rate:>8}  name    ");
        let mut cumulative = 0.0;
        for entry in
            entries.iter().filter(|entry| !entry.is_hidden_from_flat && (style.shows_unused || entry.is_used()))
        {
            cumulative += entry.own;
            let share = if self.total > 0.0 { 100.0 * entry.own / self.total } else { 0.0 };
            let [own, total] = [entry.own, entry.own + entry.children].map(|cost| per_call(entry, cost, scale));
            let calls =
                if entry.calls > 0 { format!("{:8} {own:8.2} {total:8.2}", entry.calls) } else { String::new() };
            let (cumulative, own) = (cumulative / samples_each, entry.own / samples_each);
            put!(out, "{share:6.2} {cumulative:9.2} {own:8.2} {calls:26}  {}", printable(&entry.name));
        }
        if !style.is_brief {
            out.push_str(FLAT_EXPLANATION);
        }
        out
    }
}

/// As C's `%g`.
fn general(number: f64) -> String {
    let trim = |digits: &str| {
        if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }.to_owned()
    };
    let scientific = format!("{number:.5e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((_, power @ -4..6)) => trim(&format!("{number:.*}", (5 - power) as usize)),
        Some((digits, power)) => format!("{}e{power:+03}", trim(digits)),
        None => scientific,
    }
}
