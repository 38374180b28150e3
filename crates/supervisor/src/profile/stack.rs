//! Follows one thread's call stack through its events.
//!
//! Frames are told apart by the stack pointer, never by return addresses, which covers exceptions and `longjmp`. A
//! stack that the thread leaves for another is set aside until the thread lands in it again.

use super::forest::{Forest, Node};
use crate::streams::{Functions, Nature};
use abacist_protocol::trace::{FunctionNumber, GO_STACK_ALIGNMENT};
use std::collections::BTreeMap;

/// A stack pointer this close below a frame's is taken to be on the same stack.
const NEAR: u64 = 16 << 10;
/// Beyond this distance, a caller and its callee are on different stacks.
const LARGEST_FRAME: u64 = 16 << 20;
/// How far a handler may move the stack pointer, as Go's does to inject a call.
const HANDLER_REACH: u64 = 256;
const LONGEST_TAIL_CHAIN: usize = 16;
const DEEPEST: usize = 1 << 20;
const MOST_PARKED: usize = 1 << 17;
/// Stacks that were never resumed may lie between a landing and its own.
const PARKED_CANDIDATES: usize = 4;

/// Where control has come to.
#[derive(Clone, Copy)]
pub struct Landing {
    /// As events name it, which for generated code is not as the tree does.
    pub function: FunctionNumber,
    pub named: FunctionNumber,
    pub stack_pointer: u64,
    pub at_start: bool,
}

impl Landing {
    #[inline]
    fn frame(self, node: Node) -> Frame {
        let Self { function, named, stack_pointer, .. } = self;
        Frame { stack_pointer, node, function, named, by_indirect_jump: false }
    }
}

/// Frames with one stack pointer are a chain of tail calls, and end together.
#[derive(Clone, Copy)]
pub struct Frame {
    /// Where its return address lies.
    stack_pointer: u64,
    node: Node,
    function: FunctionNumber,
    named: FunctionNumber,
    by_indirect_jump: bool,
}

pub struct Stack {
    root: Node,
    frames: Vec<Frame>,
    /// By the lowest stack pointer that they had.
    parked: BTreeMap<u64, Vec<Frame>>,
    /// How often control came to the middle of a function that no known stack held.
    pub lost: u64,
}

/// How many frames stay if control lands in one of them. `floor` is the lowest address that the top frame may hold.
fn depth_of(frames: &[Frame], landing: Landing, mut floor: u64) -> Option<usize> {
    let mut end = frames.len();
    for chain in frames.chunk_by(|a, b| a.stack_pointer == b.stack_pointer).rev() {
        end -= chain.len();
        let top = chain[0].stack_pointer;
        let reach = top.checked_sub(floor).filter(|&size| size <= LARGEST_FRAME).unwrap_or(NEAR);
        if top.checked_sub(landing.stack_pointer).is_some_and(|depth| depth <= reach)
            && let Some(index) = chain.iter().rposition(|frame| frame.function == landing.function)
        {
            return Some(end + index + 1);
        }
        floor = top.wrapping_add(1);
    }
    None
}

fn is_one_stack(frames: &[Frame]) -> bool {
    frames.windows(2).all(|pair| pair[0].stack_pointer.wrapping_sub(pair[1].stack_pointer) <= LARGEST_FRAME)
}

impl Stack {
    /// A child goes on from frames of another thread's.
    pub fn new(root: Node, inherited: &[Frame], forest: &mut Forest) -> Self {
        let mut stack = Self { root, frames: inherited.into(), parked: BTreeMap::new(), lost: 0 };
        stack.move_to(root, forest);
        stack
    }

    /// With those that are set aside.
    pub fn all_frames(&self) -> usize {
        self.frames.len() + self.parked.values().map(Vec::len).sum::<usize>()
    }

    /// Gives each frame its context in another tree, where no call is counted for it.
    pub fn move_to(&mut self, root: Node, forest: &mut Forest) {
        self.root = root;
        for frames in std::iter::once(&mut self.frames).chain(self.parked.values_mut()) {
            let mut parent = root;
            for frame in frames {
                frame.node = forest.child(parent, frame.named);
                parent = frame.node;
            }
        }
    }

    pub fn visit_nodes(&mut self, visit: &mut dyn FnMut(&mut Node)) {
        visit(&mut self.root);
        self.frames.iter_mut().chain(self.parked.values_mut().flatten()).for_each(|frame| visit(&mut frame.node));
    }

    /// The usual case of [`Self::call`]. `None` means that it is another, and that nothing has changed.
    #[inline(always)]
    pub fn try_plain_call(&mut self, landing: Landing, forest: &mut Forest) -> Option<Node> {
        let has_room = self.frames.len() < self.frames.capacity();
        let top = self.frames.last().filter(|top| top.stack_pointer != landing.stack_pointer && has_room)?;
        let node = forest.child(top.node, landing.named);
        self.frames.push(landing.frame(node));
        forest.count_call(node);
        Some(node)
    }

    /// Likewise for [`Self::return_to`].
    #[inline(always)]
    pub fn try_plain_return(&mut self, landing: Landing) -> Option<Node> {
        let &[.., caller, callee] = &self.frames[..] else { return None };
        let is_plain = callee.stack_pointer.wrapping_add(8) == landing.stack_pointer
            && caller.stack_pointer != callee.stack_pointer
            && caller.function == landing.function;
        is_plain.then(|| self.frames.pop()).and(Some(caller.node))
    }

    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    /// The context that is running.
    #[inline]
    pub fn node(&self) -> Node {
        self.frames.last().map_or(self.root, |top| top.node)
    }

    pub fn clear(&mut self) {
        self.frames.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, landing: Landing, forest: &mut Forest) -> Node {
        let node = forest.child(self.node(), landing.named);
        if self.frames.len() >= DEEPEST {
            self.frames.drain(..DEEPEST / 2);
        }
        self.frames.push(landing.frame(node));
        node
    }

    #[inline]
    fn pop_chain_at(&mut self, stack_pointer: u64) {
        while self.frames.pop_if(|top| top.stack_pointer == stack_pointer).is_some() {}
    }

    #[inline(always)]
    pub fn call(&mut self, landing: Landing, forest: &mut Forest) {
        // A frame whose return address has been overwritten was left in some unseen way.
        self.pop_chain_at(landing.stack_pointer);
        let node = self.push(landing, forest);
        forest.count_call(node);
    }

    #[inline]
    pub fn return_to(&mut self, landing: Landing, forest: &mut Forest, functions: &Functions) {
        self.follow_moved_stack(landing);
        let depth = self.frames.len();
        self.pop_chain_at(landing.stack_pointer.wrapping_sub(8));
        if self.frames.len() == depth || self.frames.last().is_none_or(|top| top.function != landing.function) {
            self.jump(landing, false, forest, functions);
        }
    }

    /// Go's collector may move a stack while a call on another is in progress, which then returns to the right
    /// function at the wrong address.
    fn follow_moved_stack(&mut self, landing: Landing) {
        let &[.., caller, callee] = &self.frames[..] else { return };
        let slot = landing.stack_pointer.wrapping_sub(8);
        let distance = slot.wrapping_sub(callee.stack_pointer);
        let is_moved =
            distance != 0 && distance.is_multiple_of(GO_STACK_ALIGNMENT) && caller.function == landing.function;
        if is_moved && caller.function != callee.function && !self.parked.contains_key(&slot) {
            self.frames.iter_mut().for_each(|frame| frame.stack_pointer = frame.stack_pointer.wrapping_add(distance));
        }
    }

    /// Inlined, since passing a landing through memory costs more than a tail call does.
    #[inline(always)]
    pub fn jump(&mut self, landing: Landing, is_indirect: bool, forest: &mut Forest, functions: &Functions) {
        let is_tail_call = self.frames.last().is_some_and(|top| top.stack_pointer == landing.stack_pointer);
        if is_tail_call || self.find_frame(landing, forest, functions) {
            self.go_sideways(landing, is_indirect, forest, functions);
        }
    }

    /// Unwinds or switches to the frame that control has landed in. Returns whether it has yet to go sideways there.
    fn find_frame(&mut self, landing: Landing, forest: &mut Forest, functions: &Functions) -> bool {
        let top = self.frames.last();
        let is_cold = |function| functions.nature(function) == Nature::ColdPart;
        let shares_frame = is_cold(landing.named) || top.is_some_and(|top| is_cold(top.named));
        let below_top = top.and_then(|top| top.stack_pointer.checked_sub(landing.stack_pointer));
        if below_top.is_some_and(|depth| depth <= if shares_frame { LARGEST_FRAME } else { NEAR }) {
            let may_switch = self.parked.contains_key(&landing.stack_pointer.wrapping_sub(8));
            return !(may_switch && self.switch_to_parked(landing));
        }
        if let Some(depth) = depth_of(&self.frames, landing, u64::MAX) {
            self.unwind(depth);
            return false;
        }
        if self.switch_to_parked(landing) {
            return false;
        }
        if let Some(depth) = self.depth_around(landing.stack_pointer).filter(|_| shares_frame || !landing.at_start) {
            self.unwind(depth);
            return true;
        }
        self.lost += u64::from(!landing.at_start && !self.frames.is_empty());
        self.park();
        let root = self.push(landing, forest);
        if landing.at_start {
            forest.count_call(root);
        }
        false
    }

    /// How many frames stay if the stack pointer rises to this address, between two of them.
    fn depth_around(&self, address: u64) -> Option<usize> {
        let holds = |pair: &[Frame]| {
            is_one_stack(pair) && (pair[1].stack_pointer.wrapping_add(1)..=pair[0].stack_pointer).contains(&address)
        };
        self.frames.windows(2).rposition(holds).map(|index| index + 1)
    }

    fn unwind(&mut self, depth: usize) {
        if !is_one_stack(&self.frames[depth - 1..]) {
            let kept = self.frames[..depth].to_vec();
            self.park();
            self.frames = kept;
        }
        self.frames.truncate(depth);
    }

    /// A tail call, or a jump between the parts of a function.
    #[inline(always)]
    fn go_sideways(&mut self, landing: Landing, mut is_indirect: bool, forest: &mut Forest, functions: &Functions) {
        let Some(&Frame { stack_pointer, .. }) = self.frames.last() else { return };
        let is_generated = landing.function == FunctionNumber::GENERATED;
        let is_call = landing.at_start || is_generated && landing.stack_pointer == stack_pointer;
        if let Some(stub) = self.frames.pop_if(|top| functions.nature(top.named) == Nature::Stub) {
            is_indirect = stub.by_indirect_jump;
        }
        let chain = self.frames.iter().rev().take_while(|frame| frame.stack_pointer == stack_pointer);
        let is_same =
            |frame: &Frame| if is_call { frame.named == landing.named } else { frame.function == landing.function };
        if let Some(later) = chain.clone().position(is_same) {
            self.frames.truncate(self.frames.len() - later);
        } else {
            // The handlers of an interpreter jump to one another in every order, and would never stop making contexts.
            let is_dispatch = is_indirect && chain.clone().next().is_some_and(|top| top.by_indirect_jump);
            if is_dispatch || chain.count() >= LONGEST_TAIL_CHAIN {
                self.frames.pop();
            }
            let node = forest.child(self.node(), landing.named);
            self.frames.push(Frame { stack_pointer, by_indirect_jump: is_indirect, ..landing.frame(node) });
        }
        if is_call {
            forest.count_call(self.node());
        }
    }

    fn park(&mut self) {
        if let Some(top) = self.frames.last() {
            self.set_aside(top.stack_pointer);
        }
    }

    /// Leaves the stack, whose pointer has this value, for an empty one.
    pub fn set_aside(&mut self, stack_pointer: u64) {
        if self.parked.len() == MOST_PARKED {
            self.parked.pop_first();
        }
        self.parked.insert(stack_pointer, std::mem::take(&mut self.frames));
    }

    fn switch_to_parked(&mut self, landing: Landing) -> bool {
        let mut candidates = self.parked.range(..=landing.stack_pointer).rev().take(PARKED_CANDIDATES);
        let Some((key, depth)) = candidates.find_map(|(&key, frames)| Some((key, depth_of(frames, landing, key)?)))
        else {
            return false;
        };
        let frames = self.parked.remove(&key).unwrap_or_default();
        self.park();
        self.frames = frames;
        self.frames.truncate(depth);
        true
    }

    /// After a signal handler, which may have changed where the thread goes on.
    pub fn resume(&mut self, landing: Landing, forest: &mut Forest, functions: &Functions) {
        self.frames.clear();
        let nearby = landing.stack_pointer.saturating_sub(HANDLER_REACH)..=landing.stack_pointer + HANDLER_REACH;
        let interrupted =
            self.parked.range(nearby).map(|(&key, _)| key).min_by_key(|key| key.abs_diff(landing.stack_pointer));
        self.frames = interrupted.and_then(|key| self.parked.remove(&key)).unwrap_or_default();
        if landing.at_start && interrupted.is_some_and(|key| landing.stack_pointer < key) {
            self.call(landing, forest);
        } else if self.frames.last().is_none_or(|top| top.function != landing.function) {
            self.jump(landing, false, forest, functions);
        }
    }
}
