//! The calling-context trees of all threads, in one hash table of bounded size.
//!
//! When the table is full, the costliest contexts stay, and so do those on a stack. Each of the others is merged,
//! by function, into the nearest of a few *anchors* above it, which are the costliest of all. So every function's
//! calls and own cost stay exact, and a context's inclusive cost lacks only what was small when it was merged.

use crate::models::{Cost, Costs};
use abacist_protocol::trace::FunctionNumber;

/// A context. Its number changes when the forest is [rebuilt](Forest::make_room).
pub type Node = u32;

const OCCUPIED: u64 = 1 << 31;
const MERGED: u64 = 1 << 30;
const ROOT: u64 = 1 << 29;
const SMALLEST_TABLE: usize = 1 << 14;
/// Of the limit, these shares are kept and are anchors.
const KEPT_SHARE: usize = 4;
const ANCHOR_SHARE: usize = 1024;

#[derive(Clone, Copy, Default)]
struct Slot {
    /// The parent, the flags and the function. A root has its thread's number for a function.
    key: u64,
    calls: u64,
    own: u64,
}

impl Slot {
    fn parent(&self) -> Option<usize> {
        (self.key & ROOT == 0).then_some((self.key >> 32) as usize)
    }

    fn label(&self) -> u64 {
        self.key & (OCCUPIED - 1)
    }
}

pub enum Place {
    /// It stands for a thread, and is no function.
    Root {
        thread: u32,
    },
    Called {
        parent: Node,
        function: FunctionNumber,
    },
    /// Somewhere below the parent.
    Merged {
        parent: Node,
        function: FunctionNumber,
    },
}

pub struct Context {
    pub node: Node,
    pub place: Place,
    pub calls: u64,
    pub own: u64,
}

/// The models' costs, which most contexts have none of.
#[derive(Default)]
struct Modelled {
    /// By node, 0 or one more than its row. Empty until there is any cost.
    rows: Vec<u32>,
    costs: Vec<Costs>,
}

impl Modelled {
    fn get(&self, node: Node) -> Option<&Costs> {
        self.costs.get(self.rows.get(node as usize)?.checked_sub(1)? as usize)
    }
}

pub struct Forest {
    modelled: Modelled,
    slots: Vec<Slot>,
    /// A parent comes before its children.
    order: Vec<Node>,
    limit: usize,
    /// Above the limit only if that much could not be merged.
    merge_at: usize,
    /// Calls that are made out of scope still make contexts.
    pub counts_calls: bool,
}

/// Lookups land all over it, so small pages would cost a TLB miss each.
fn empty_table(len: usize) -> Vec<Slot> {
    let mut table = Vec::with_capacity(len);
    crate::os::prefer_huge_pages(table.spare_capacity_mut());
    table.resize(len, Slot::default());
    table
}

impl Forest {
    pub fn new(limit: usize) -> Self {
        Self {
            modelled: Modelled::default(),
            slots: empty_table(SMALLEST_TABLE),
            order: Vec::new(),
            limit,
            merge_at: limit,
            counts_calls: true,
        }
    }

    #[inline]
    fn find_or_add(&mut self, parent: Node, label: u64) -> Node {
        let (key, mask) = (u64::from(parent) << 32 | OCCUPIED | label, self.slots.len() - 1);
        let mut index = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & mask;
        while self.slots[index].key != key {
            if self.slots[index].key == 0 {
                self.slots[index].key = key;
                self.order.push(index as Node);
                break;
            }
            index = (index + 1) & mask;
        }
        index as Node
    }

    pub fn root(&mut self, thread: u32) -> Node {
        self.find_or_add(0, ROOT | u64::from(thread))
    }

    #[inline]
    pub fn child(&mut self, parent: Node, function: FunctionNumber) -> Node {
        self.find_or_add(parent, function.0.into())
    }

    #[inline]
    pub fn count_call(&mut self, node: Node) {
        self.slots[node as usize].calls += u64::from(self.counts_calls);
    }

    #[inline]
    pub fn charge(&mut self, node: Node, instructions: u64) {
        let own = &mut self.slots[node as usize].own;
        *own = own.wrapping_add(instructions);
    }

    #[inline]
    pub fn charge_model(&mut self, node: Node, cost: Cost, amount: u64) {
        let own = &mut self.modelled_mut(node)[cost as usize];
        *own = own.wrapping_add(amount);
    }

    #[inline]
    fn modelled_mut(&mut self, node: Node) -> &mut Costs {
        let Modelled { rows, costs } = &mut self.modelled;
        if rows.is_empty() {
            *rows = vec![0; self.slots.len()];
        }
        if rows[node as usize] == 0 {
            costs.push(Costs::default());
            rows[node as usize] = costs.len() as u32;
        }
        &mut costs[rows[node as usize] as usize - 1]
    }

    pub fn modelled(&self, node: Node) -> Option<&Costs> {
        self.modelled.get(node)
    }

    /// One more than the highest node.
    pub fn node_limit(&self) -> usize {
        self.slots.len()
    }

    /// Parents first.
    pub fn contexts(&self) -> impl DoubleEndedIterator<Item = Context> {
        self.order.iter().map(|&node| {
            let slot = self.slots[node as usize];
            let function = FunctionNumber((slot.key & (ROOT - 1)) as u32);
            let place = match slot.parent().map(|parent| parent as Node) {
                None => Place::Root { thread: function.0 },
                Some(parent) if slot.key & MERGED != 0 => Place::Merged { parent, function },
                Some(parent) => Place::Called { parent, function },
            };
            Context { node, place, calls: slot.calls, own: slot.own }
        })
    }

    /// Must come before `contexts` are added. `in_use` visits every node that is held outside, and may be called twice.
    #[inline]
    pub fn make_room(&mut self, contexts: usize, in_use: impl FnMut(&mut dyn FnMut(&mut Node))) {
        if self.order.len() > self.merge_at || 2 * (self.order.len() + contexts) > self.slots.len() {
            self.rebuild(contexts, in_use);
        }
    }

    #[cold]
    fn rebuild(&mut self, room: usize, mut in_use: impl FnMut(&mut dyn FnMut(&mut Node))) {
        let merges = self.order.len() > self.merge_at;
        let table = empty_table((2 * (self.order.len() + room)).next_power_of_two());
        let (mut old, order) = (std::mem::replace(&mut self.slots, table), std::mem::take(&mut self.order));

        // From here on nodes go by their place in `order`, so that most steps read memory in sequence.
        let nodes: Vec<Slot> = (0..)
            .zip(&order)
            .map(|(place, &node)| {
                let slot = std::mem::replace(&mut old[node as usize], Slot { own: place, ..Slot::default() });
                Slot { key: slot.parent().map_or(0, |parent| old[parent].own) << 32 | slot.key & 0xffff_ffff, ..slot }
            })
            .collect();
        let mut weights = vec![Weight::default(); nodes.len()];
        in_use(&mut |node| weights[old[*node as usize].own as usize].is_in_use = true);
        weigh(&nodes, &mut weights);
        let least = |share| if merges { cost_of_rank(&nodes, &weights, self.limit / share) } else { None };
        let (least_kept, least_anchor) = (least(KEPT_SHARE), least(ANCHOR_SHARE));

        // Each node's new number, if it stays, and its anchor's.
        let mut moved: Vec<(Node, Node)> = Vec::with_capacity(nodes.len());
        let modelled = std::mem::take(&mut self.modelled);
        for ((slot, weight), &old_node) in nodes.iter().zip(&weights).zip(&order) {
            let (parent, anchor) = slot.parent().map_or((0, 0), |parent| moved[parent]);
            let exceeds = |least: Option<u64>| slot.parent().is_none() || Some(weight.inclusive) > least;
            let stays = slot.key & MERGED == 0 && (weight.is_in_use || exceeds(least_kept));
            let node = if stays {
                self.find_or_add(parent, slot.label())
            } else {
                self.find_or_add(anchor, slot.label() | MERGED)
            };
            self.slots[node as usize].calls += slot.calls;
            self.charge(node, slot.own);
            modelled.get(old_node).into_iter().for_each(|costs| crate::models::add(self.modelled_mut(node), costs));
            moved.push((node, if stays && exceeds(least_anchor) { node } else { anchor }));
        }
        in_use(&mut |node| *node = moved[old[*node as usize].own as usize].0);
        if merges {
            self.merge_at = self.limit.max(self.order.len() + self.order.len() / 2);
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Weight {
    inclusive: u64,
    /// It, or a context below it.
    is_in_use: bool,
}

fn weigh(nodes: &[Slot], weights: &mut [Weight]) {
    for (index, slot) in nodes.iter().enumerate().rev() {
        weights[index].inclusive = weights[index].inclusive.saturating_add(slot.own);
        if let (Some(parent), Weight { inclusive, is_in_use }) = (slot.parent(), weights[index]) {
            weights[parent].inclusive = weights[parent].inclusive.saturating_add(inclusive);
            weights[parent].is_in_use |= is_in_use;
        }
    }
}

/// The inclusive cost that at most `rank` contexts exceed. `None` if there are no more than that.
fn cost_of_rank(nodes: &[Slot], weights: &[Weight], rank: usize) -> Option<u64> {
    let whole = nodes.iter().zip(weights).filter(|(slot, _)| slot.key & MERGED == 0);
    let mut costs: Vec<u64> = whole.map(|(_, weight)| weight.inclusive).collect();
    (rank < costs.len()).then(|| *costs.select_nth_unstable_by(rank, |a, b| b.cmp(a)).1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeMap;

    /// A random walk of calls and returns, below one function that is called once.
    #[test]
    fn merging_keeps_the_size_bounded_and_the_totals_exact() {
        const LIMIT: usize = 4096;
        let (mut random, mut forest) = (fastrand::Rng::with_seed(1), Forest::new(LIMIT));
        let root = forest.root(0);
        let mut stack = vec![root, forest.child(root, FunctionNumber(99))];
        let mut expected = BTreeMap::from([(99, (0, 0))]);
        for _ in 0..200_000 {
            forest.make_room(1, |visit| stack.iter_mut().for_each(visit));
            if stack.len() > 12 || stack.len() > 2 && random.bool() {
                stack.pop();
                continue;
            }
            let (function, cost) = (random.u32(1..30), random.u64(1..100));
            let node = forest.child(stack[stack.len() - 1], FunctionNumber(function));
            forest.count_call(node);
            forest.charge(node, cost);
            stack.push(node);
            let (calls, own) = expected.entry(function).or_default();
            (*calls, *own) = (*calls + 1, *own + cost);
            assert!(forest.order.len() <= LIMIT + 1);
        }

        let mut found = BTreeMap::<u32, (u64, u64)>::new();
        for context in forest.contexts() {
            let (Place::Called { parent, function } | Place::Merged { parent, function }) = context.place else {
                continue;
            };
            assert_eq!(parent == stack[0], function.0 == 99, "all costs stay below the outermost function");
            let (calls, own) = found.entry(function.0).or_default();
            (*calls, *own) = (*calls + context.calls, *own + context.own);
        }
        assert!(forest.contexts().any(|context| matches!(context.place, Place::Merged { .. })));
        assert_eq!(found, expected);
    }
}
