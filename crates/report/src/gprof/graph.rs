//! gprof's call graph and its index, in the layout and order that its readers expect.

use super::{Arc, Entry, Kind, Listing, Style};
use crate::export::put;
use abacist_launch::printable;
use std::cmp::Ordering;

const EXPLANATION: &str = "
 Each entry is one function, on the line that begins with its number. Its
 callers are above that line, and its callees below.

 % time     The share of the function and all that it called.
 self       Its own cost; for a caller or callee, the part due to those calls.
 children   The same, for all that it called.
 called     Calls from others, and after a +, from itself. For a caller or
            callee, these calls out of all that the callee had from others.

 From a gmon.out file, the parts are estimates that take every call to cost the
 same, and functions that call each other in a circle count as one cycle. From
 a recording they are measured.
";

struct Graph<'a> {
    listing: &'a Listing,
    /// Each entry's number, from 1.
    numbers: Vec<usize>,
    callers: Vec<Vec<&'a Arc>>,
    callees: Vec<Vec<&'a Arc>>,
    members: Vec<Vec<usize>>,
    total: f64,
    out: String,
}

pub fn text(listing: &Listing, style: Style) -> String {
    let entries = &listing.entries;
    let mut order: Vec<usize> = (0..entries.len()).collect();
    order.sort_by(|&a, &b| by_total(&entries[a], &entries[b]));
    let mut graph = Graph::new(listing, &order);
    graph.heading(style);
    for index in order {
        let entry = &entries[index];
        let has_figures = entry.is_used() || entry.recursive_calls > 0 || entry.children > 0.0;
        if !entry.is_hidden_from_graph && (has_figures || style.shows_unused) {
            graph.entry(index);
        }
    }
    if !style.is_brief {
        graph.out.push_str(EXPLANATION);
    }
    graph.index(style);
    graph.out
}

fn by_total(a: &Entry, b: &Entry) -> Ordering {
    // gprof ranks a cycle that nothing calls by its callees alone.
    let total = |entry: &Entry| entry.children + if entry.is_function() || entry.calls > 0 { entry.own } else { 0.0 };
    let rank =
        |entry: &Entry| entry.is_function().then(|| (entry.symbol.starts_with('_'), std::cmp::Reverse(entry.calls)));
    total(b).total_cmp(&total(a)).then(rank(a).cmp(&rank(b))).then(a.symbol.cmp(&b.symbol))
}

impl<'a> Graph<'a> {
    fn new(listing: &'a Listing, order: &[usize]) -> Self {
        let count = listing.entries.len();
        let (mut callers, mut callees) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        for arc in &listing.arcs {
            callers[arc.callee].push(arc);
            callees[arc.caller].push(arc);
        }
        let (mut numbers, mut members) = (vec![0; count], vec![Vec::new(); count]);
        for (place, &index) in order.iter().enumerate() {
            numbers[index] = place + 1;
            if let Kind::Member(cycle) = listing.entries[index].kind {
                members[cycle].push(index);
            }
        }
        let total = listing.entries.iter().filter(|entry| entry.is_function()).map(|entry| entry.own).sum();
        Self { listing, numbers, callers, callees, members, total, out: String::new() }
    }

    fn heading(&mut self, style: Style) {
        let unit = &self.listing.unit;
        let title = if style.is_brief { "\t\t\tCall graph" } else { "\t\t     Call graph (explanation follows)" };
        let worth = if self.total > 0.0 {
            format!("for {:.2}% of {:.2} {}", 100.0 / self.total, self.total / unit.samples_each, printable(&unit.name))
        } else {
            "no time propagated".into()
        };
        put!(self.out, "{title}\n\n\ngranularity: each sample hit covers {} byte(s) {worth}\n", unit.granularity);
        put!(self.out, "index % time    self  children    called     name");
    }

    fn entry(&mut self, index: usize) {
        let entry = &self.listing.entries[index];
        if entry.is_function() {
            let callers = self.sorted(&self.callers[index], Ordering::Less);
            if callers.is_empty() {
                put!(self.out, "{:49}<spontaneous>", "");
            }
            callers.into_iter().for_each(|arc| self.arc(arc, arc.caller));
        }
        let share = 100.0 * ((entry.own + entry.children) / if self.total > 0.0 { self.total } else { 1.0 });
        let (number, figures) = (format!("[{}]", self.numbers[index]), self.figures(entry));
        put!(self.out, "{number:<6} {share:5.1} {figures} {}", self.name(index));
        for arc in self.sorted(&self.callees[index], Ordering::Greater) {
            self.arc(arc, arc.callee);
        }
        let rank = |&member: &usize| {
            let Entry { own, children, calls, recursive_calls, .. } = self.listing.entries[member];
            (own + children, calls + recursive_calls)
        };
        self.members[index].sort_by(|a, b| rank(b).partial_cmp(&rank(a)).unwrap_or(Ordering::Equal));
        for &member in &self.members[index] {
            put!(self.out, "{:12} {}     {}", "", self.figures(&self.listing.entries[member]), self.name(member));
        }
        put!(self.out, "{}", "-".repeat(47));
    }

    fn figures(&self, entry: &Entry) -> String {
        let calls = match (entry.calls, entry.recursive_calls) {
            (0, 0) => String::new(),
            (calls, 0) => format!("{calls:7}{:8}", ""),
            (calls, recursive) => format!("{calls:7}+{recursive:<7}"),
        };
        format!("{} {calls:15}", self.costs(entry.own, entry.children))
    }

    fn costs(&self, own: f64, children: f64) -> String {
        format!("{:7.2} {:7.2}", own / self.listing.unit.samples_each, children / self.listing.unit.samples_each)
    }

    /// With the lesser arcs first if `first` is `Less`. Recursion ranks lowest.
    fn sorted(&self, arcs: &[&'a Arc], first: Ordering) -> Vec<&'a Arc> {
        let rank = |arc: &Arc| (arc.caller != arc.callee, !self.listing.is_recursive(arc));
        let mut arcs = arcs.to_vec();
        arcs.sort_by(|a, b| {
            let by_cost = (a.own + a.children).total_cmp(&(b.own + b.children));
            let rising = rank(a).cmp(&rank(b)).then(by_cost).then(a.calls.cmp(&b.calls));
            if first.is_lt() { rising } else { rising.reverse() }
        });
        arcs
    }

    fn arc(&mut self, arc: &Arc, other: usize) {
        let figures = if self.listing.is_recursive(arc) {
            format!("{:15} {:7}{:8}", "", arc.calls, "")
        } else {
            let all_calls = self.listing.entries[self.listing.whole(arc.callee)].calls;
            format!("{} {:7}/{all_calls:<7}", self.costs(arc.own, arc.children), arc.calls)
        };
        put!(self.out, "{:12} {figures}     {}", "", self.name(other));
    }

    fn name(&self, index: usize) -> String {
        let (entries, number) = (&self.listing.entries, self.number(index));
        match (entries[index].kind, entries[self.listing.whole(index)].kind) {
            (Kind::Cycle { number: cycle }, _) => format!("<cycle {cycle} as a whole> {number}"),
            (_, Kind::Cycle { number: cycle }) => {
                format!("{} <cycle {cycle}> {number}", printable(&entries[index].name))
            }
            _ => format!("{} {number}", printable(&entries[index].name)),
        }
    }

    fn number(&self, index: usize) -> String {
        let [open, close] = if self.listing.entries[index].is_hidden_from_graph { ['(', ')'] } else { ['[', ']'] };
        format!("{open}{}{close}", self.numbers[index])
    }

    fn index(&mut self, style: Style) {
        let mut entries: Vec<(usize, &Entry)> = self.listing.entries.iter().enumerate().collect();
        entries.retain(|(_, entry)| style.shows_unused || entry.is_used() || !entry.is_function());
        entries.sort_by_key(|(_, entry)| (!entry.is_function(), &entry.symbol));
        put!(self.out, "\u{c}\nIndex by function name\n");
        let rows = entries.len().div_ceil(3);
        for row in 0..rows {
            let mut line = String::new();
            for (column, &(index, entry)) in entries[row..].iter().step_by(rows).enumerate() {
                let name = match (entry.kind, &entry.file) {
                    (Kind::Cycle { number }, _) => format!("<cycle {number}>"),
                    (_, Some(file)) => printable(format!("{} ({file})", entry.name)),
                    (_, None) => printable(&entry.name),
                };
                let (number, number_end) = (self.number(index), column * ((style.width - 1) / 3 + 2) + 5);
                let gap = " ".repeat(number_end.saturating_sub(line.len() + number.len()));
                line.push_str(&format!("{gap} {number} {name}"));
            }
            put!(self.out, "{line}");
        }
    }
}
