//! gprof's model: a bin's samples are shared by the functions in it, every call to a function costs the same, and
//! functions that call each other in a circle count as one.

use crate::error::{Error, Result};
use crate::functions::Functions;
use crate::gmon::Gmon;
use crate::options::Options;
use crate::select::is_named;
use abacist_report::gprof::{Arc, Entry, Kind, Listing, Unit};
use std::collections::HashMap;

pub fn listing(gmon: &Gmon, mut functions: Functions, options: &Options) -> Result<Listing> {
    let mut total = share_samples(gmon, &mut functions);
    let mut arcs = find_arcs(gmon, &functions);
    let mut entries = functions.entries;
    if (total > 0.0 || !gmon.arcs.is_empty()) && arcs.is_empty() && entries.iter().all(|entry| entry.own == 0.0) {
        return Err(Error::OtherProgram);
    }
    for entry in entries.iter_mut().filter(|entry| !options.flat.admits(entry)) {
        total -= std::mem::take(&mut entry.own);
        entry.is_hidden_from_flat = true;
    }
    let is_dropped = |arc: &Arc, [from, to]: &[String; 2]| {
        is_named(&entries[arc.caller], from) && is_named(&entries[arc.callee], to)
    };
    arcs.retain(|arc| !options.dropped_arcs.iter().any(|names| is_dropped(arc, names)));
    propagate(&mut entries, &mut arcs);

    let (rate, name, letter) = gmon.unit();
    let granularity = gmon.histograms.values().next().map_or(0, |histogram| histogram.scale() as u64 * 2);
    let unit = Unit { name, samples_each: rate.into(), base: (letter, rate.into()), granularity };
    Ok(Listing { unit, total, entries, arcs })
}

/// Returns the number of samples. A bin's edges are rounded and its width is not, so shares can exceed it a little.
fn share_samples(gmon: &Gmon, Functions { starts, end, entries }: &mut Functions) -> f64 {
    let mut total = 0.0;
    for histogram in gmon.histograms.values() {
        for (bin, samples) in histogram.hits() {
            total += samples as f64;
            let first = starts.partition_point(|start| start / 2 <= bin.start).saturating_sub(1);
            for index in (first..starts.len()).take_while(|&index| starts[index] / 2 < bin.end) {
                let function_end = starts.get(index + 1).unwrap_or(end) / 2;
                let overlap = bin.end.min(function_end).saturating_sub(bin.start.max(starts[index] / 2));
                entries[index].own += overlap as f64 * samples as f64 / histogram.scale();
            }
        }
    }
    total
}

fn find_arcs(gmon: &Gmon, functions: &Functions) -> Vec<Arc> {
    let (mut arcs, mut indexes) = (Vec::new(), HashMap::new());
    for &(from, to, calls) in &gmon.arcs {
        let Some((caller, callee)) = functions.at(from).zip(functions.at(to)) else { continue };
        let index = *indexes.entry((caller, callee)).or_insert_with(|| {
            arcs.push(Arc { caller, callee, calls: 0, own: 0.0, children: 0.0 });
            arcs.len() - 1
        });
        arcs[index].calls += calls;
    }
    arcs
}

/// Counts calls, adds an entry for each cycle, and passes costs up from callees to callers.
fn propagate(entries: &mut Vec<Entry>, arcs: &mut [Arc]) {
    // gprof follows the newest arc first, and that decides how cycles are numbered.
    let mut outgoing = vec![Vec::new(); entries.len()];
    arcs.iter().enumerate().rev().for_each(|(index, arc)| outgoing[arc.caller].push(index));
    let groups = groups_from_the_bottom(&outgoing, arcs);

    let mut wholes: Vec<usize> = (0..entries.len()).collect();
    let mut cycles: Vec<&Vec<usize>> = groups.iter().filter(|group| group.len() > 1).collect();
    cycles.sort_by_key(|members| members[0]);
    for (number, members) in (1..).zip(cycles) {
        let own = members.iter().map(|&member| entries[member].own).sum();
        for &member in members {
            (wholes[member], entries[member].kind) = (entries.len(), Kind::Member(entries.len()));
        }
        entries.push(Entry { own, kind: Kind::Cycle { number }, ..Entry::default() });
    }
    for arc in arcs.iter() {
        let mut count = |index: usize, is_recursive| {
            let entry = &mut entries[index];
            *if is_recursive { &mut entry.recursive_calls } else { &mut entry.calls } += arc.calls;
        };
        count(arc.callee, arc.caller == arc.callee);
        if wholes[arc.callee] != arc.callee && arc.caller != arc.callee {
            count(wholes[arc.callee], wholes[arc.caller] == wholes[arc.callee]);
        }
    }
    for &index in groups.iter().flatten().flat_map(|&caller| &outgoing[caller]) {
        let arc = &mut arcs[index];
        let callee = &entries[wholes[arc.callee]];
        if arc.calls > 0 && wholes[arc.caller] != wholes[arc.callee] {
            let part = arc.calls as f64 / callee.calls as f64;
            (arc.own, arc.children) = (callee.own * part, callee.children * part);
            entries[arc.caller].children += arc.own + arc.children;
            if wholes[arc.caller] != arc.caller {
                entries[wholes[arc.caller]].children += arc.own + arc.children;
            }
        }
    }
}

/// The strongly connected components, each after those that it calls, and with the member that was met first in front.
/// This is Tarjan's algorithm, without recursion.
fn groups_from_the_bottom(outgoing: &[Vec<usize>], arcs: &[Arc]) -> Vec<Vec<usize>> {
    const GROUPED: usize = usize::MAX;
    let mut groups = Vec::new();
    // For each function that has been met, the lowest place in `open` that it is known to reach.
    let (mut open, mut lowest) = (Vec::new(), vec![None; outgoing.len()]);
    for root in 0..outgoing.len() {
        let (mut path, mut next) = (Vec::new(), Some(root));
        loop {
            if let Some(function) = next.filter(|&function| lowest[function].is_none()) {
                path.push((function, open.len(), outgoing[function].iter()));
                lowest[function] = Some(open.len());
                open.push(function);
            }
            let Some((function, place, unfollowed)) = path.last_mut() else { break };
            let (function, place) = (*function, *place);
            lowest[function] = lowest[function].min(next.map_or(Some(GROUPED), |reached| lowest[reached]));
            next = unfollowed.next().map(|&arc| arcs[arc].callee).or_else(|| {
                path.pop();
                if lowest[function] == Some(place) {
                    open[place..].iter().for_each(|&member| lowest[member] = Some(GROUPED));
                    groups.push(open.split_off(place));
                }
                Some(function)
            });
        }
    }
    groups
}
