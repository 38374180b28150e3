//! One run under the engine. It has no times and no cycles: they would be the engine's, not the program's.

use crate::Run;
use crate::plan::Plan;
use crate::table::Table;
use abacist_counters::{Count, Event, Meaning};
use abacist_launch::Failure;
use abacist_supervisor::Totals;

pub fn run(plan: &Plan) -> Result<Run, Failure> {
    let counted = abacist_supervisor::count_totals(&plan.options.command)?;
    let exactness = Some(if counted.is_whole { "exact" } else { "partial" });
    let mut table = Table { exactness, notes: counted.notes, ..Table::default() };
    table.note("The program ran under the engine, which counts user mode, so no times are given.".into());
    for (index, event) in plan.events.iter().enumerate() {
        let count = counted.totals.and_then(|totals| figure(event, &totals)).map(|value| Count::whole(value, 0));
        table.counts.insert((index, 0), Some(count.unwrap_or_default()));
    }
    Ok(Run { table, ending: counted.ending, interruption: counted.interruption })
}

pub fn provides(event: &Event) -> bool {
    figure(event, &Totals::default()).is_some()
}

fn figure(event: &Event, totals: &Totals) -> Option<u64> {
    match event.meaning {
        _ if event.levels.is_some_and(|levels| levels.kernel || !levels.user) => None,
        Meaning::Instructions => Some(totals.instructions),
        Meaning::Branches => Some(totals.branches),
        Meaning::ConditionalBranches => Some(totals.conditional_branches),
        Meaning::Loads => Some(totals.loads),
        Meaning::Stores => Some(totals.stores),
        _ => None,
    }
}
