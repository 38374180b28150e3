//! Rewrites two recordings so that the same code has the same object path and name in both, and one id in each.

mod names;
mod objects;
mod stripped;

pub use objects::is_library;

use abacist_recording::{FunctionId, Recording, Table, Tree};
use foldhash::HashMap;

pub fn align(recordings: &mut [Recording; 2]) {
    objects::take_new_paths(recordings);
    stripped::take_new_names(recordings);
    recordings.iter_mut().for_each(merge_clones);
}

/// Functions that share a plain name and an object become one.
fn merge_clones(Recording { catalog, runs, .. }: &mut Recording) {
    let is_piece = catalog.functions.map(|function| names::is_piece(&function.name));
    catalog.functions = catalog
        .functions
        .map(|function| abacist_recording::Function { name: names::plain(&function.name).into(), ..function.clone() });
    let mut first = HashMap::default();
    let merged = catalog.functions.iter().map(|(id, function)| {
        *first.entry((&function.name, &catalog.objects[function.object].path, function.role)).or_insert(id)
    });
    let merged: Table<FunctionId, FunctionId> = merged.collect();
    catalog.sites = catalog.sites.map(|site| abacist_recording::Site { function: merged[site.function], ..*site });
    for process in runs.iter_mut().flat_map(|run| &mut run.processes) {
        process.threads.iter_mut().for_each(|thread| merge_in_tree(&mut thread.tree, &merged, &is_piece));
    }
}

/// Going from a function into a piece that the compiler split off it is no call, and opens no frame.
fn merge_in_tree(tree: &mut Tree, merged: &Table<FunctionId, FunctionId>, is_piece: &Table<FunctionId, bool>) {
    // The context that stands for each.
    let mut hosts: Vec<u32> = Vec::with_capacity(tree.contexts.len());
    for index in 0..tree.contexts.len() {
        let mut context = tree.contexts[index];
        let is_piece = is_piece[context.function];
        (context.function, context.parent) = (merged[context.function], context.parent.map(|up| hosts[up as usize]));
        let whole = context.parent.filter(|&up| is_piece && tree.contexts[up as usize].function == context.function);
        if let Some(whole) = whole {
            let costs = tree.own[index].to_vec();
            tree.own.add(whole as usize, &costs);
            tree.own[index].fill(0);
            context.calls = 0;
        }
        tree.contexts[index] = context;
        hosts.push(whole.unwrap_or(index as u32));
    }
}
