//! One call tree for several threads.

use super::{ChosenThread, Profile, add};
use abacist_recording::{Costs, FunctionId, SiteId, Tree};
use foldhash::{HashMap, HashMapExt};
use std::cmp::Reverse;

/// Nodes are in the order of a walk from the top: each is followed by all that is below it, largest child first.
#[derive(Default)]
pub struct CallTree {
    pub nodes: Vec<Node>,
    pub own: Costs,
    pub inclusive: Costs,
}

#[derive(Clone, Copy)]
pub struct Node {
    /// `None` stands for the siblings that [`CallTree::pruned`] left out.
    pub function: Option<FunctionId>,
    pub call_site: Option<SiteId>,
    /// 0 for a root.
    pub depth: u32,
    pub calls: u64,
}

/// A tree in any order that has parents first. Node 0 is above the roots.
struct Draft {
    nodes: Vec<Node>,
    parents: Vec<u32>,
    own: Costs,
    children: HashMap<(u32, FunctionId, Option<SiteId>), u32>,
}

impl CallTree {
    /// Contexts with the same stack become one node; with `by_call_site`, only if they also share their call sites.
    pub fn merge(profile: &Profile, threads: &[ChosenThread], by_call_site: bool) -> Self {
        let width = profile.recording.schema.tree_metrics;
        let largest = threads.iter().map(|chosen| chosen.thread.tree.contexts.len()).max();
        let mut draft = Draft {
            nodes: vec![Node { function: None, call_site: None, depth: 0, calls: 0 }],
            parents: vec![0],
            own: Costs::zeroed(1, width),
            children: HashMap::with_capacity(largest.unwrap_or(0)),
        };
        threads.iter().for_each(|chosen| draft.include(profile, &chosen.thread.tree, by_call_site));
        draft.arrange(if profile.metric < width { profile.metric } else { 0 })
    }

    pub fn total(&self, metric: usize) -> u64 {
        self.own.column(metric).sum()
    }

    /// Siblings that `is_kept` refuses, by their inclusive costs, become one node after the others.
    pub fn pruned(&self, is_kept: impl Fn(&[u64]) -> bool) -> Self {
        let blank = Costs::zeroed(0, self.own.width());
        let mut kept = Self { nodes: Vec::new(), own: blank.clone(), inclusive: blank };
        // What has been left out so far at each depth of the current path.
        let mut left_out: Vec<(Node, Vec<u64>)> = Vec::new();
        let mut hidden_below = u32::MAX;
        for (index, node) in self.nodes.iter().enumerate() {
            if node.depth > hidden_below {
                continue;
            }
            while let Some((rest, costs)) = left_out.pop_if(|(rest, _)| rest.depth > node.depth) {
                kept.push(rest, &costs, &costs);
            }
            let inclusive = &self.inclusive[index];
            if is_kept(inclusive) {
                hidden_below = u32::MAX;
                kept.push(*node, &self.own[index], inclusive);
                continue;
            }
            hidden_below = node.depth;
            match left_out.last_mut().filter(|(rest, _)| rest.depth == node.depth) {
                Some((rest, costs)) => {
                    rest.calls += node.calls;
                    add(costs, inclusive);
                }
                None => left_out.push((Node { function: None, call_site: None, ..*node }, inclusive.into())),
            }
        }
        left_out.into_iter().rev().for_each(|(rest, costs)| kept.push(rest, &costs, &costs));
        kept
    }

    /// The lowest power of two, or 0, such that the nodes whose inclusive cost reaches it weigh at most `budget`.
    pub fn floor_for(&self, metric: usize, budget: u64, mut weigh: impl FnMut(&Node) -> u64) -> u64 {
        let mut by_magnitude = [0u128; 65];
        for (node, cost) in self.nodes.iter().zip(self.inclusive.column(metric)) {
            by_magnitude[(u64::BITS - cost.leading_zeros()) as usize] += u128::from(weigh(node));
        }
        let mut weight = 0;
        let overflowing = by_magnitude.iter().rposition(|more| {
            weight += more;
            weight > budget.into()
        });
        overflowing.map_or(0, |magnitude| 1 << magnitude)
    }

    fn push(&mut self, node: Node, own: &[u64], inclusive: &[u64]) {
        for (table, costs) in [(&mut self.own, own), (&mut self.inclusive, inclusive)] {
            table.push_zeros();
            table.add(self.nodes.len(), costs);
        }
        self.nodes.push(node);
    }
}

impl Draft {
    fn include(&mut self, profile: &Profile, Tree { contexts, own }: &Tree, by_call_site: bool) {
        // A context is inside if a chosen function is on its stack. Its callers are needed too, without their cost.
        let mut is_inside = Vec::with_capacity(contexts.len());
        for context in contexts {
            let is_parent_inside = context.parent.is_some_and(|parent| is_inside[parent as usize]);
            is_inside.push(is_parent_inside || profile.is_chosen(context.function));
        }
        let mut is_needed = is_inside.clone();
        for (index, context) in contexts.iter().enumerate().rev() {
            if let Some(parent) = context.parent.filter(|_| is_needed[index]) {
                is_needed[parent as usize] = true;
            }
        }
        let mut places = vec![0; contexts.len()];
        for (index, context) in contexts.iter().enumerate().filter(|&(index, _)| is_needed[index]) {
            let parent = context.parent.map_or(0, |parent| places[parent as usize]);
            places[index] = self.child(parent, context.function, context.call_site.filter(|_| by_call_site));
            self.nodes[places[index] as usize].calls += context.calls;
            if is_inside[index] {
                self.own.add(places[index] as usize, &own[index]);
            }
        }
    }

    fn child(&mut self, parent: u32, function: FunctionId, call_site: Option<SiteId>) -> u32 {
        *self.children.entry((parent, function, call_site)).or_insert_with(|| {
            let depth = if parent == 0 { 0 } else { self.nodes[parent as usize].depth + 1 };
            self.nodes.push(Node { function: Some(function), call_site, depth, calls: 0 });
            self.parents.push(parent);
            self.own.push_zeros();
            self.nodes.len() as u32 - 1
        })
    }

    fn arrange(self, metric: usize) -> CallTree {
        let Self { nodes, parents, own, .. } = self;
        let (mut inclusive, mut sizes) = (own.clone(), vec![1; nodes.len()]);
        let mut below = Vec::new();
        for (index, &parent) in parents.iter().enumerate().skip(1).rev() {
            inclusive[index].clone_into(&mut below);
            inclusive.add(parent as usize, &below);
            sizes[parent as usize] += sizes[index];
        }
        let mut by_parent: Vec<_> =
            (1..nodes.len()).map(|index| (parents[index], Reverse(inclusive[index][metric]), index as u32)).collect();
        by_parent.sort_unstable();
        // Where each node's next child goes. A parent is placed before its turn comes, since its own parent is earlier.
        let (mut next_place, mut order) = (vec![0; nodes.len()], vec![0; nodes.len() - 1]);
        for (parent, _, index) in by_parent {
            let (place, index) = (next_place[parent as usize], index as usize);
            order[place] = index;
            next_place[parent as usize] += sizes[index];
            next_place[index] = place + 1;
        }
        let blank = Costs::zeroed(0, own.width());
        let mut tree = CallTree { nodes: Vec::with_capacity(order.len()), own: blank.clone(), inclusive: blank };
        order.into_iter().for_each(|index| tree.push(nodes[index], &own[index], &inclusive[index]));
        tree
    }
}
