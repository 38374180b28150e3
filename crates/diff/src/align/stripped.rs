//! Matches functions that have no symbol. Their names hold addresses, which move with every build.

use abacist_recording::{Catalog, FunctionId, Kind, Recording, Table};
use abacist_report::fit::file_name;
use foldhash::HashMap;
use std::collections::BTreeMap;
use std::hash::Hash;

/// The one row for those of an object that could not be matched.
const UNMATCHED: &str = "[stripped functions]";

struct Stripped {
    id: FunctionId,
    address: u64,
    /// The offset, length and first byte of each instruction that ran. None of them depends on where the code lies.
    shape: Vec<(u64, usize, Option<u8>)>,
    /// The new function's address, once it is matched.
    matched: Option<u64>,
}

/// Objects must already have the same paths.
pub fn take_new_names(recordings: &mut [Recording; 2]) {
    // A sampler sees a few instructions, by chance.
    let has_shapes = recordings.iter().all(|recording| recording.schema.metrics[0].kind == Kind::Exact);
    for (path, mut functions) in by_object(recordings) {
        let [old_id, new_id] = recordings.each_ref().map(|recording| {
            recording.catalog.objects.values().find(|object| object.path == path).map(|object| &object.build_id)
        });
        let is_one_build = old_id.zip(new_id).is_none_or(|(old, new)| old == new && !old.is_empty());
        if is_one_build {
            functions.iter_mut().flatten().for_each(|function| function.matched = Some(function.address));
        } else if has_shapes {
            pair_by(&mut functions, |function, _| function.shape.clone());
            // Code that changed is still between the same neighbours.
            pair_by(&mut functions, |_, last_matched| last_matched);
        }
        for (recording, functions) in recordings.iter_mut().zip(functions) {
            for Stripped { id, matched, .. } in functions {
                let name = matched.map(|address| format!("{}+{address:#x}", file_name(&path)));
                recording.catalog.functions[id].name = name.unwrap_or(UNMATCHED.into());
            }
        }
    }
}

/// Each list is in order of address.
fn by_object(recordings: &[Recording; 2]) -> BTreeMap<String, [Vec<Stripped>; 2]> {
    let mut objects: BTreeMap<String, [Vec<Stripped>; 2]> = BTreeMap::new();
    for (side, Recording { catalog, .. }) in recordings.iter().enumerate() {
        let mut found = stripped_functions(catalog);
        for (id, function) in catalog.functions.iter() {
            if let Some(stripped) = found[id].take() {
                objects.entry(catalog.objects[function.object].path.clone()).or_default()[side].push(stripped);
            }
        }
    }
    for functions in objects.values_mut().flatten() {
        functions.sort_unstable_by_key(|function| function.address);
        functions.iter_mut().for_each(|function| function.shape.sort_unstable());
    }
    objects
}

fn stripped_functions(catalog: &Catalog) -> Table<FunctionId, Option<Stripped>> {
    let found = catalog.functions.iter().map(|(id, function)| {
        let address = function.address.filter(|address| function.name.ends_with(&format!("+{address:#x}")))?;
        Some(Stripped { id, address, shape: Vec::new(), matched: None })
    });
    let mut found: Table<FunctionId, Option<Stripped>> = found.collect();
    for site in catalog.sites.values() {
        if let Some(Stripped { address, shape, .. }) = &mut found[site.function] {
            let code = site.code.bytes();
            shape.push((site.address.wrapping_sub(*address), code.len(), code.first().copied()));
        }
    }
    found
}

/// Unmatched functions of one key are paired in order, if both sides have equally many. `key` is also given the match
/// of the nearest function before.
fn pair_by<K: Hash + Eq>(functions: &mut [Vec<Stripped>; 2], key: impl Fn(&Stripped, Option<u64>) -> K) {
    let mut groups: HashMap<K, [Vec<&mut Stripped>; 2]> = HashMap::default();
    for (side, functions) in functions.iter_mut().enumerate() {
        let mut last_matched = None;
        for function in functions {
            match function.matched {
                None => groups.entry(key(function, last_matched)).or_default()[side].push(function),
                matched => last_matched = matched,
            }
        }
    }
    for [old, new] in groups.into_values().filter(|[old, new]| old.len() == new.len()) {
        for (old, new) in old.into_iter().zip(new) {
            (old.matched, new.matched) = (Some(new.address), Some(new.address));
        }
    }
}
