//! Turns one thread's events into moves of its stack, and charges what ran between them.

use super::forest::Forest;
use super::stack::{Frame, Landing, Stack};
use crate::error::{Error, Result};
use crate::models::{Cost, ThreadModels};
use crate::streams::{Functions, Stream};
use abacist_protocol::memory::Note;
use abacist_protocol::trace::{Event, FunctionNumber, Kind};

pub struct Follower {
    pub stack: Stack,
    /// Whose tree the stack is in.
    pub account: u64,
    pid: u64,
    /// At the last event.
    total: u64,
    operand: u64,
    /// The plain reads and writes, likewise.
    accesses: [u64; 2],
}

/// The difference of two totals, of which only the low 48 bits are known.
#[inline]
fn since(earlier: u64, later: u64) -> u64 {
    (((later.wrapping_sub(earlier) << 16) as i64) >> 16) as u64
}

#[inline]
fn landing(event: Event) -> Landing {
    let function = event.tag().function();
    Landing { function, named: function, stack_pointer: event.value(), at_start: event.tag().at_start() }
}

impl Follower {
    pub fn new(stack: Stack, thread: &Stream) -> Self {
        Self { stack, account: thread.account, pid: thread.pid, total: 0, operand: 0, accesses: [0; 2] }
    }

    /// The forest must have room for a context per event. `on_fork` is given a child's trace, and its frames.
    #[inline(always)]
    pub fn follow(
        &mut self,
        events: &[Event],
        mut models: Option<&mut ThreadModels>,
        is_counting: bool,
        forest: &mut Forest,
        functions: &mut Functions,
        mut on_fork: impl FnMut(u64, &[Frame]),
    ) -> Result<()> {
        let (mut total, mut node) = (self.total, self.stack.node());
        let counted = if is_counting { u64::MAX } else { 0 };
        for &event in events {
            if let Some(models) = &mut models {
                if event.tag().is(Kind::Memory) {
                    models.take(Note(event), is_counting, |cost, amount| forest.charge_model(node, cost, amount))?;
                    continue;
                } else if event.tag().is(Kind::Accesses) {
                    let totals = [(Cost::DataReads, event.total()), (Cost::DataWrites, event.value())];
                    for ((cost, total), last) in totals.into_iter().zip(&mut self.accesses) {
                        forest.charge_model(node, cost, since(std::mem::replace(last, total), total) & counted);
                    }
                    continue;
                }
            }
            forest.charge(node, since(std::mem::replace(&mut total, event.total()), event.total()) & counted);
            let usual = match event.tag() {
                tag if tag.is(Kind::Return) => self.stack.try_plain_return(landing(event)),
                tag if tag.is(Kind::Call) && tag.function() != FunctionNumber::GENERATED => {
                    self.stack.try_plain_call(landing(event), forest)
                }
                tag if tag.is(Kind::IndirectJump) && tag.function() != FunctionNumber::GENERATED => {
                    self.stack.jump(landing(event), true, forest, functions);
                    Some(self.stack.node())
                }
                _ => None,
            };
            node = match usual {
                Some(node) => node,
                None => self.apply(event, forest, functions, &mut on_fork).map(|()| self.stack.node())?,
            };
        }
        self.total = total;
        Ok(())
    }

    #[inline(never)]
    fn apply(
        &mut self,
        event: Event,
        forest: &mut Forest,
        functions: &mut Functions,
        on_fork: &mut dyn FnMut(u64, &[Frame]),
    ) -> Result<()> {
        let Some(kind) = event.tag().kind() else { return Err(Error::Damaged("an event is of no known kind")) };
        let (stack, mut landing) = (&mut self.stack, landing(event));
        if landing.function == FunctionNumber::GENERATED && kind.is_transfer() && kind != Kind::Return {
            landing.named = functions.generated(self.pid, self.operand);
        }
        match kind {
            Kind::Call => stack.call(landing, forest),
            Kind::Return => stack.return_to(landing, forest, functions),
            Kind::Jump | Kind::IndirectJump => stack.jump(landing, kind == Kind::IndirectJump, forest, functions),
            Kind::Resume => stack.resume(landing, forest, functions),
            Kind::Frame => drop(stack.push(landing, forest)),
            Kind::Interrupted => stack.set_aside(event.value()),
            Kind::Operand => self.operand = event.value(),
            Kind::Fork => on_fork(event.value(), stack.frames()),
            Kind::NewStack => stack.clear(),
            // The call that brings a thread into scope is made outside it.
            Kind::Counting if landing.at_start && event.value() != 0 => {
                forest.counts_calls = true;
                forest.count_call(stack.node());
            }
            _ => {}
        }
        Ok(())
    }

    /// Charges what ran after the last event.
    pub fn finish(&self, total: u64, forest: &mut Forest) {
        forest.charge(self.stack.node(), since(self.total, total));
    }
}
