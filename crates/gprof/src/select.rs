//! Which functions the tables show.

use abacist_report::fit::without_parameters;
use abacist_report::gprof::{Entry, Listing};

#[derive(Default)]
pub struct Selection {
    pub only: Vec<String>,
    pub except: Vec<String>,
}

/// gprof writes `:name` where a name has a dot, and takes an empty one for any.
pub fn is_named(entry: &Entry, name: &str) -> bool {
    let name = name.strip_prefix(':').unwrap_or(name);
    ["", &entry.symbol, &entry.name].contains(&name) || without_parameters(&entry.name) == Some(name)
}

impl Selection {
    fn includes(&self, entry: &Entry) -> bool {
        self.only.iter().any(|name| is_named(entry, name))
    }

    fn excludes(&self, entry: &Entry) -> bool {
        self.except.iter().any(|name| is_named(entry, name))
    }

    pub fn admits(&self, entry: &Entry) -> bool {
        self.includes(entry) || (self.only.is_empty() && !self.excludes(entry))
    }
}

/// Leaves the functions that `selection` admits, and those that they lead to by way of no excluded one. As in gprof,
/// a cycle as a whole is reached only by a call from outside it.
pub fn restrict_graph(listing: &mut Listing, selection: &Selection) {
    let mut below = vec![Vec::new(); listing.entries.len()];
    for arc in listing.arcs.iter().filter(|arc| !listing.is_recursive(arc)) {
        below[arc.caller].push(listing.whole(arc.callee));
    }
    (0..below.len()).for_each(|index| below[listing.whole(index)].push(index));
    let entries = &mut listing.entries;
    let mut is_shown: Vec<bool> = entries.iter().map(|entry| entry.is_function() && selection.admits(entry)).collect();
    let mut unvisited: Vec<usize> = (0..entries.len()).filter(|&index| is_shown[index]).collect();
    while let Some(index) = unvisited.pop() {
        for &next in below[index].iter().filter(|&&next| !selection.excludes(&entries[next])) {
            if !std::mem::replace(&mut is_shown[next], true) {
                unvisited.push(next);
            }
        }
    }
    entries.iter_mut().zip(is_shown).for_each(|(entry, is_shown)| entry.is_hidden_from_graph |= !is_shown);
}
