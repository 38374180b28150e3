//! Enters the forest into a recording.

use super::Traces;
use super::forest::Place;
use crate::collect::Run;
use crate::error::Result;
use crate::models::{Costs, Models};
use crate::record::Recorder;
use crate::streams::Functions;
use abacist_recording::ContextId;
use foldhash::HashMap;

/// Holds what a thread counted after its trace was last read: it was killed within a block, or it still runs.
const UNTRACED: &str = "[after the trace]";

pub fn record_trees(
    traces: &Traces,
    models: Option<&Models>,
    functions: &mut Functions,
    run: &Run,
    recorder: &mut Recorder,
) -> Result<()> {
    let ids = recorder.threads(run);
    let indices: HashMap<u64, usize> =
        run.threads.iter().enumerate().map(|(index, thread)| (thread.id, index)).collect();
    let fill_row = |row: &mut Vec<u64>, instructions, modelled: Option<&Costs>| {
        row.clear();
        row.push(instructions);
        row.extend(models.iter().zip(modelled).flat_map(|(models, costs)| models.figures(costs)));
    };
    let mut uncharged = vec![Vec::new(); run.threads.len()];
    for (row, thread) in uncharged.iter_mut().zip(&run.threads) {
        fill_row(row, thread.totals.instructions, models.and_then(|models| models.total(thread.id)));
    }
    let mut own = Vec::new();
    // By node: the thread's index, and the context unless it is the root.
    let mut entered: Vec<(u32, Option<ContextId>)> = vec![(0, None); traces.forest.node_limit()];
    // The others were only ever reached out of scope.
    let mut matters = vec![false; traces.forest.node_limit()];
    for context in traces.forest.contexts().rev() {
        matters[context.node as usize] |= context.calls > 0
            || context.own > 0
            || traces.forest.modelled(context.node).is_some_and(|costs| *costs != Costs::default());
        if let Place::Called { parent, .. } | Place::Merged { parent, .. } = context.place {
            matters[parent as usize] |= matters[context.node as usize];
        }
    }
    for context in traces.forest.contexts().filter(|context| matters[context.node as usize]) {
        let (parent, function) = match context.place {
            Place::Root { thread } => {
                entered[context.node as usize].0 = indices[&traces.thread_ids[thread as usize]] as u32;
                continue;
            }
            Place::Called { parent, function } | Place::Merged { parent, function } => (parent, function),
        };
        let (index, mut parent) = entered[parent as usize];
        let (thread, function) = (ids[index as usize], functions.id(recorder, function)?);
        if let Place::Merged { .. } = context.place {
            parent = Some(recorder.builder.mark(thread, parent));
        }
        let id = recorder.builder.context(thread, parent, function, None);
        fill_row(&mut own, context.own, traces.forest.modelled(context.node));
        for (own, uncharged) in own.iter_mut().zip(&mut uncharged[index as usize]) {
            *own = (*own).min(*uncharged);
            *uncharged -= *own;
        }
        recorder.builder.charge_context(thread, id, context.calls, &own);
        entered[context.node as usize] = (index, Some(id));
    }
    for (&thread, costs) in ids.iter().zip(uncharged).filter(|(_, costs)| costs.iter().any(|&cost| cost > 0)) {
        let label = recorder.builder.catalog.label(UNTRACED);
        let context = recorder.builder.context(thread, None, label, None);
        recorder.builder.charge_context(thread, context, 0, &costs);
    }
    Ok(())
}
