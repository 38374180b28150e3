//! Puts each thread's steps together from its events, and has a [`Format`] write them.

use super::sink::Sink;
use super::values::Values;
use crate::arch;
use crate::error::Result;
use crate::places::Place;
use crate::streams::{BATCH, Knowledge, Reader, Stream};
use abacist_launch::{Signal, printable};
use abacist_protocol::GuestAddress;
use abacist_protocol::steps::Item;
use abacist_protocol::store::{CounterId, JournalId};
use abacist_protocol::trace::Event;
use abacist_symbols::{JIT, Module};
use foldhash::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

/// A thread, as a trace names it.
pub struct Who {
    /// From 0, in the order that they began. An exec begins another.
    pub index: u64,
    pub pid: u64,
    pub tid: u64,
    /// The function of its last instruction.
    pub function: Option<Rc<str>>,
}

/// What is the same for all executions of an instruction by one thread.
pub struct Known {
    /// From [`Format::prepare`].
    pub text: Vec<u8>,
    /// With its object. There is one copy of each, so pointers tell them apart.
    pub function: Rc<str>,
    may_be_retracted: bool,
}

/// One execution of an instruction.
#[derive(Clone, Default)]
pub struct Step {
    pub values: Values,
    pub flags: Option<u32>,
    /// Of a REP instruction. What they accessed comes later.
    pub iterations: u64,
    /// A signal has stopped a REP instruction, which may go on later.
    pub is_unfinished: bool,
    /// The number and arguments of a system call.
    pub call: Option<Values>,
}

/// Each method appends whole lines, but for the first.
pub trait Format {
    fn prepare(&mut self, who: &Who, address: GuestAddress, code: &[u8]) -> Vec<u8>;
    fn instruction(&mut self, out: &mut Vec<u8>, who: &mut Who, known: &Known, step: &Step);
    /// The accesses of some iterations of `step`, each `stride` bytes from the last, before `left` more.
    fn elements(&mut self, out: &mut Vec<u8>, who: &Who, of: (&Known, &Step), values: &Values, stride: i8, left: u64);
    /// `fault` is the instruction that did not complete.
    fn signal(&mut self, out: &mut Vec<u8>, who: &Who, signal: Signal, at: Option<GuestAddress>, fault: Option<&Known>);
    /// Where a thread's trace begins or goes on after a gap, and around a signal's handler.
    fn registers(&mut self, out: &mut Vec<u8>, who: &Who, values: &Values, flags: u32);
}

/// By counter, in pages, since a thread may run only a little of its process's code.
#[derive(Default)]
struct KnownTable(Vec<Option<Box<KnownPage>>>);

type KnownPage = [Option<Rc<Known>>; 256];

impl KnownTable {
    #[inline(always)]
    fn entry(&mut self, block: CounterId) -> &mut Option<Rc<Known>> {
        let page = block.0 as usize / 256;
        if page >= self.0.len() {
            self.0.resize(page + 1, None);
        }
        &mut self.0[page].get_or_insert_with(|| Box::new([const { None }; 256]))[block.0 as usize % 256]
    }
}

struct Followed {
    who: Who,
    journal: JournalId,
    known: KnownTable,
    step: Step,
    /// The latest steps, which may yet be taken back: a system call, or what may be the start of a mark.
    held: Vec<(Rc<Known>, Step)>,
    /// The last REP instruction, and how many of its iterations are to come.
    repeated: Option<(Rc<Known>, Step, u64)>,
}

pub struct Tracer<F> {
    format: F,
    pub sink: Sink,
    /// By index. If there are none, all threads are.
    chosen: Vec<u64>,
    pub threads: u64,
    followed: HashMap<u64, Followed>,
    functions: HashSet<Rc<str>>,
}

impl<F: Format> Tracer<F> {
    pub fn new(format: F, sink: Sink, chosen: Vec<u64>) -> Self {
        Self { format, sink, chosen, threads: 0, followed: HashMap::default(), functions: HashSet::default() }
    }

    /// Returns whether there was room.
    #[inline]
    fn write(&mut self, who: &mut Who, known: &Known, step: &Step) -> bool {
        let has_room = self.sink.has_room();
        if has_room {
            self.format.instruction(&mut self.sink.text, who, known, step);
            self.sink.instructions += u64::from(!step.is_unfinished);
        }
        has_room
    }

    /// Writes all but the last `kept`.
    #[inline(always)]
    fn release(&mut self, held: &mut Vec<(Rc<Known>, Step)>, who: &mut Who, kept: usize) {
        if held.len() > kept {
            held.drain(..held.len() - kept).for_each(|(known, step)| _ = self.write(who, &known, &step));
        }
    }

    #[inline(always)]
    fn know<'a>(
        &mut self,
        (known, who): (&'a mut KnownTable, &Who),
        block: CounterId,
        thread: &Stream,
        knowledge: &mut Knowledge,
    ) -> Result<&'a Rc<Known>> {
        match known.entry(block) {
            Some(known) => Ok(known),
            vacancy => Ok(vacancy.insert(self.get_to_know(who, block, thread, knowledge)?)),
        }
    }

    #[cold]
    fn get_to_know(
        &mut self,
        who: &Who,
        block: CounterId,
        thread: &Stream,
        knowledge: &mut Knowledge,
    ) -> Result<Rc<Known>> {
        let place = Place::find(thread, knowledge.blocks, block, 0)?;
        let name = function_name(place, knowledge);
        let function = self.functions.get(name.as_str()).cloned().unwrap_or_else(|| name.into());
        self.functions.insert(Rc::clone(&function));
        let text = self.format.prepare(who, place.address, place.code.bytes());
        Ok(Rc::new(Known { text, function, may_be_retracted: arch::may_start_mark(place.code.bytes()) }))
    }

    #[inline]
    fn follow(&mut self, own: &mut Followed, item: Item, thread: &Stream, knowledge: &mut Knowledge) -> Result<()> {
        match item {
            Item::Instruction { block, flags, iterations, is_whole } => {
                if !own.held.is_empty() || own.step.call.is_some() {
                    own.step.call = own.held.pop_if(|(_, step)| step.call.is_some()).and_then(|(_, step)| step.call);
                }
                (own.step.flags, own.step.iterations, own.step.is_unfinished) = (flags, iterations, !is_whole);
                let known = self.know((&mut own.known, &own.who), block, thread, knowledge)?;
                if known.may_be_retracted {
                    own.held.push((Rc::clone(known), own.step.clone()));
                    self.release(&mut own.held, &mut own.who, arch::LONGEST_MARK);
                    return Ok(());
                }
                self.release(&mut own.held, &mut own.who, 0);
                if self.write(&mut own.who, known, &own.step) && iterations > 0 {
                    own.repeated = Some((Rc::clone(known), own.step.clone(), iterations));
                }
            }
            Item::Elements { stride } => {
                if let Some((known, step, left)) = &mut own.repeated {
                    let bytes = own.step.values.accesses().next().map_or(0, |access| access.len as u64);
                    *left = left.saturating_sub(bytes / u64::from(stride.unsigned_abs().max(1)));
                    self.format.elements(&mut self.sink.text, &own.who, (known, step), &own.step.values, stride, *left);
                }
            }
            Item::Call { block } => {
                self.release(&mut own.held, &mut own.who, 0);
                let known = Rc::clone(self.know((&mut own.known, &own.who), block, thread, knowledge)?);
                own.held.push((known, Step { call: Some(own.step.values.clone()), ..Step::default() }));
            }
            Item::Retracted(count) => own.held.truncate(own.held.len().saturating_sub(count.into())),
            Item::Signal { number, address, block } => {
                self.release(&mut own.held, &mut own.who, 0);
                let fault = block.map(|block| self.know((&mut own.known, &own.who), block, thread, knowledge));
                let fault = fault.transpose()?.map(Rc::as_ref);
                if self.sink.has_room() {
                    self.format.signal(&mut self.sink.text, &own.who, Signal(number.into()), address, fault);
                }
            }
            Item::State { flags } => {
                self.release(&mut own.held, &mut own.who, 0);
                if self.sink.has_room() {
                    self.format.registers(&mut self.sink.text, &own.who, &own.step.values, flags);
                }
            }
            Item::Register { .. } | Item::Memory { .. } | Item::Word(_) => {}
        }
        Ok(())
    }
}

impl<F: Format> Reader for Tracer<F> {
    fn start(&mut self, thread: &Stream) {
        let who = Who { index: self.threads, pid: thread.pid, tid: thread.tid, function: None };
        self.threads += 1;
        if self.sink.stop.is_none() && (self.chosen.is_empty() || self.chosen.contains(&who.index)) {
            let (known, step, held, repeated) = Default::default();
            self.followed.insert(thread.id, Followed { who, journal: thread.journal, known, step, held, repeated });
        } else {
            thread.has_enough_steps.set(true);
        }
    }

    fn read(&mut self, thread: &Stream, events: &[Event], knowledge: &mut Knowledge) -> Result<()> {
        let Some(mut own) = self.followed.remove(&thread.id) else { return Ok(()) };
        if std::mem::replace(&mut own.journal, thread.journal) != thread.journal {
            own.known = KnownTable::default();
        }
        for &event in events {
            let Some(item) = Item::parse(event) else { continue };
            if !own.step.values.take_in(item) {
                self.follow(&mut own, item, thread, knowledge)?;
                own.step.values.clear();
                if self.sink.stop.is_some() {
                    break;
                }
            }
        }
        // After a short batch, the next may be long in coming.
        if events.len() < BATCH || self.sink.text.len() >= Sink::FULL || self.sink.stop.is_some() {
            self.sink.flush();
        }
        match self.sink.stop {
            None => drop(self.followed.insert(thread.id, own)),
            Some(_) => thread.has_enough_steps.set(true),
        }
        Ok(())
    }

    fn finish(&mut self, thread: &Stream, _: Option<u64>) -> Result<()> {
        // It may outlive the run.
        thread.has_enough_steps.set(true);
        if let Some(mut own) = self.followed.remove(&thread.id) {
            self.release(&mut own.held, &mut own.who, 0);
            self.sink.flush();
        }
        Ok(())
    }
}

/// A perf map is not whole until the end, so generated code has no names.
fn function_name(place: Place, knowledge: &mut Knowledge) -> String {
    let is_named = |&(_, module, _): &_| !matches!(knowledge.blocks.module(module), Module::Jit { .. });
    let Some((_, module, offset)) = place.origin.filter(is_named) else { return JIT.into() };
    let (object, symbols) =
        (knowledge.blocks.module(module).name(), knowledge.attribution.symbols(knowledge.blocks, module));
    let object = Path::new(object).file_name().unwrap_or(object);
    format!("{} ({})", printable(symbols.name(symbols.locate(offset).0).to_string()), printable(object))
}
