//! Grows one thread's calling-context tree from its events.

use super::functions::Functions;
use super::stack::{Contexts, Frame, Landing, NO_NODE, Nature, Node, Stack};
use crate::error::{Error, Result};
use crate::record::Recorder;
use abacist_protocol::trace::{Event, FunctionNumber, Kind};
use abacist_recording::{ContextId, ThreadId};

const SMALLEST_MEMO: usize = 64;
const LARGEST_MEMO: usize = 1 << 18;

#[derive(Clone, Copy, Default)]
struct Tally {
    calls: u64,
    own: u64,
    context: Option<ContextId>,
}

/// A recent answer of the recording's builder, which is too slow to ask at every call.
#[derive(Clone, Copy, Default)]
struct Memo {
    parent: Node,
    function: FunctionNumber,
    /// [`NO_NODE`] if the entry is empty.
    child: Node,
}

pub struct Tree {
    thread: ThreadId,
    pid: u64,
    stack: Stack,
    /// By node.
    tallies: Vec<Tally>,
    memos: Vec<Memo>,
    /// At the last event.
    total: u64,
    operand: u64,
}

/// What all trees share.
pub struct Shared {
    pub recorder: Recorder,
    pub functions: Functions,
}

struct Growth<'a> {
    thread: ThreadId,
    tallies: &'a mut Vec<Tally>,
    memos: &'a mut Vec<Memo>,
    shared: &'a mut Shared,
}

impl Growth<'_> {
    #[inline]
    fn memo(&mut self, parent: Node, function: FunctionNumber) -> &mut Memo {
        let hash = (u64::from(parent) << 32 | u64::from(function.0)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
        let index = hash as usize & (self.memos.len() - 1);
        &mut self.memos[index]
    }

    #[cold]
    fn ask_builder(&mut self, parent: Node, function: FunctionNumber) -> Node {
        let Shared { recorder, functions } = &mut *self.shared;
        let id = functions.id(recorder, function);
        let context = recorder.builder.context(self.thread, self.tallies[parent as usize].context, id, None);
        let child = context.index() + 1;
        self.tallies.resize(self.tallies.len().max(child + 1), Tally::default());
        self.tallies[child].context = Some(context);
        if 4 * self.tallies.len() > self.memos.len() && self.memos.len() < LARGEST_MEMO {
            *self.memos = vec![Memo::default(); 4 * self.memos.len()];
        }
        *self.memo(parent, function) = Memo { parent, function, child: child as Node };
        child as Node
    }
}

impl Contexts for Growth<'_> {
    #[inline]
    fn child(&mut self, parent: Node, function: FunctionNumber) -> Node {
        match *self.memo(parent, function) {
            memo if (memo.parent, memo.function) == (parent, function) && memo.child != NO_NODE => memo.child,
            _ => self.ask_builder(parent, function),
        }
    }

    #[inline]
    fn count_call(&mut self, node: Node) {
        self.tallies[node as usize].calls += 1;
    }

    #[inline]
    fn nature(&self, function: FunctionNumber) -> Nature {
        self.shared.functions.nature(function)
    }
}

/// The difference of two totals, of which only the low 48 bits are known.
#[inline]
fn since(earlier: u64, later: u64) -> u64 {
    (((later.wrapping_sub(earlier) << 16) as i64) >> 16) as u64
}

impl Tree {
    pub fn new(thread: ThreadId, pid: u64, inherited: &[Frame], shared: &mut Shared) -> Self {
        let (mut tallies, mut memos) = (vec![Tally::default()], vec![Memo::default(); SMALLEST_MEMO]);
        let stack = Stack::inherit(inherited, &mut Growth { thread, tallies: &mut tallies, memos: &mut memos, shared });
        Self { thread, pid, stack, tallies, memos, total: 0, operand: 0 }
    }

    /// `on_fork` is given a child's trace, and the frames that it goes on from.
    pub fn follow(
        &mut self,
        events: &[Event],
        shared: &mut Shared,
        mut on_fork: impl FnMut(u64, &[Frame]),
    ) -> Result<()> {
        let Self { thread, pid, stack, tallies, memos, total, operand } = self;
        let growth = &mut Growth { thread: *thread, tallies, memos, shared };
        for &event in events {
            let own = &mut growth.tallies[stack.node() as usize].own;
            *own = own.wrapping_add(since(std::mem::replace(total, event.total()), event.total()));
            let (tag, function) = (event.tag(), event.tag().function());
            let Some(kind) = tag.kind().filter(|_| growth.shared.functions.exists(function)) else {
                return Err(Error::Damaged("an event is of no known kind or function"));
            };
            let mut landing =
                Landing { function, named: function, stack_pointer: event.value(), at_start: tag.at_start() };
            if kind == Kind::Return {
                stack.return_to(landing, growth);
                continue;
            }
            if function == FunctionNumber::GENERATED && kind.is_transfer() {
                let Shared { recorder, functions } = &mut *growth.shared;
                landing.named = functions.generated(recorder, *pid, *operand);
            }
            match kind {
                Kind::Call => stack.call(landing, growth),
                Kind::Return | Kind::Jump => stack.jump(landing, false, growth),
                Kind::IndirectJump => stack.jump(landing, true, growth),
                Kind::Resume => stack.resume(landing, growth),
                Kind::Frame => drop(stack.push(landing, growth)),
                Kind::Interrupted => stack.set_aside(event.value()),
                Kind::Operand => *operand = event.value(),
                Kind::Fork => on_fork(event.value(), stack.frames()),
                Kind::NewStack => stack.clear(),
            }
        }
        Ok(())
    }

    /// Hands the tree to the recording, and returns how often its stack was lost.
    pub fn finish(self, recorder: &mut Recorder) -> u64 {
        let last = self.stack.node() as usize;
        for (node, tally) in self.tallies.iter().enumerate() {
            if let Some(context) = tally.context {
                recorder.charge_context(self.thread, context, tally.calls, tally.own, node == last);
            }
        }
        self.stack.lost
    }
}
