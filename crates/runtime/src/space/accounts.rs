//! The counters: what each one counts, which slab a thread counts in, and corrections for blocks that were cut short.

use super::{Mappings, Space};
use crate::cache::{Position, Unsettled};
use crate::layout::SPARE_COUNTERS;
use crate::os::{guest, sys};
use crate::thread::Thread;
use crate::trace::{self, Trace};
use crate::{journal, steps, transitions};
use abacist_protocol::record::{Code, Part, SlabClosed, SlabOpened, Span, Tally, TallyKind};
use abacist_protocol::store::{CounterId, SlabId, Watches};
use abacist_protocol::trace::{Kind, Tag};
use abacist_protocol::{FileOffset, GuestAddress};
use abacist_x86::tally::Repeating;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::cell::Cell;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

/// A thread's standing in its space.
#[derive(Default)]
pub struct Account {
    /// Its id in the journal, or 0.
    id: Cell<u64>,
    /// With the generation that it belongs to.
    slab: Cell<Option<(SlabId, u64)>>,
    /// The part that it counts in, and its first slab there, which names the counts of any part but the first.
    part: Cell<(u64, Option<SlabId>)>,
    is_visitor: Cell<bool>,
    pub(super) releases_seen: Cell<u64>,
}

impl Account {
    pub fn id(&self) -> u64 {
        self.id.get()
    }

    pub fn set_id(&self, id: u64) {
        self.id.set(id);
    }

    /// For the thread that a fork made: it has yet to count anything.
    pub fn start_afresh(&self) {
        self.id.set(0);
        self.slab.set(None);
        self.part.take();
    }
}

pub(super) struct Counters {
    next: CounterId,
    /// In each slab.
    capacity: u32,
    /// By block, start and length.
    parts: BTreeMap<(CounterId, u16, u16), CounterId>,
    /// For instructions that a signal met, by block, start and kind.
    tallies: BTreeMap<(CounterId, u16, TallyKind), CounterId>,
    /// By address, module and bytes.
    uncounted: BTreeMap<(GuestAddress, u32, Vec<u8>), CounterId>,
    spans: Vec<Span>,
}

impl Counters {
    pub fn new(capacity: u32) -> Self {
        let (parts, tallies, uncounted) = Default::default();
        Self { next: CounterId::FIRST, capacity, parts, tallies, uncounted, spans: Vec::new() }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.capacity);
    }

    pub fn next(&self) -> CounterId {
        self.next
    }

    pub fn is_full(&self) -> bool {
        self.next.0 + SPARE_COUNTERS >= self.capacity
    }

    /// Gives each span of the code at `address` a counter, and returns the first.
    pub fn define_code(
        &mut self,
        mappings: &Mappings,
        generation: u64,
        address: GuestAddress,
        spans: impl Iterator<Item = Span>,
        code: &[u8],
    ) -> CounterId {
        self.spans.clear();
        self.spans.extend(spans);
        let (module, offset) = origin(mappings, generation, address);
        let record = Code { address, offset, module, blocks: self.spans.len() as u32 };
        journal::lock().append(record, &[bytemuck::cast_slice(&self.spans), code]);
        take(&mut self.next, record.blocks)
    }

    pub fn define_tally(&mut self, tally: Tally) -> CounterId {
        journal::lock().append(tally, &[]);
        take(&mut self.next, 1)
    }

    fn tally(&mut self, tally: Tally) -> CounterId {
        let key = (tally.block, tally.span.start, tally.kind);
        let counter = self.tallies.get(&key).copied().unwrap_or_else(|| self.define_tally(tally));
        self.tallies.insert(key, counter);
        counter
    }

    fn part(&mut self, block: CounterId, span: Span) -> CounterId {
        *self.parts.entry((block, span.start, span.len)).or_insert_with(|| {
            journal::lock().append(Part { block, span }, &[]);
            take(&mut self.next, 1)
        })
    }
}

fn take(next: &mut CounterId, count: u32) -> CounterId {
    core::mem::replace(next, CounterId(next.0 + count))
}

/// The id of the module that holds an address, or 0, and the position in it.
fn origin(mappings: &Mappings, generation: u64, address: GuestAddress) -> (u32, FileOffset) {
    let file = mappings.at(address).and_then(|(start, mapping)| Some((start, mapping.file.as_ref()?)));
    file.map_or((0, FileOffset(0)), |(start, (module, offset))| {
        (module.announce(generation), *offset + (address - start))
    })
}

fn add_to(word: &AtomicU64, amount: i64) {
    word.store(word.load(Relaxed).wrapping_add_signed(amount), Relaxed);
}

/// Nothing is counted out of scope, so nothing is corrected there.
fn add(thread: &Thread, counter: CounterId, amount: i64) {
    if !thread.block.is_idle() {
        add_to(&thread.block.counters.words()[counter.0 as usize], amount);
    }
}

impl Space {
    pub fn current_slab(&self, thread: &Thread) -> Option<SlabId> {
        thread.account.slab.get().filter(|&(_, generation)| generation == self.generation).map(|(slab, _)| slab)
    }

    #[cold]
    fn open_slab(&self, thread: &Thread) {
        let (mut journal, account) = (journal::lock(), &thread.account);
        let slab = SlabId(journal.new_id());
        if account.id() == 0 {
            account.id.set(slab.0);
        }
        account.slab.set(Some((slab, self.generation)));
        transitions::keep_up(thread, self.generation);
        let (part, first) = account.part.get();
        account.part.set((part, first.or(Some(slab))));
        let id = if part == 0 { account.id() } else { first.unwrap_or(slab).0 };
        journal.look_for_supervisor(thread.store());
        journal.show(&thread.block.counters, thread.store(), slab.offset());
        let image = thread.process.image.load(Relaxed);
        journal.append(SlabOpened { slab, image, thread: account.id(), tid: sys::thread_id(), account: id, part }, &[]);
        drop(journal);
        Trace::of(thread).into_iter().for_each(|trace| trace.write(0, Tag::plain(Kind::NewCode)));
    }

    /// For a thread outside the cache, whose part may have ended.
    pub fn join_current_part(&self, thread: &Thread) {
        if thread.account.part.get().0 != self.scopes.part {
            self.close_slab(thread);
            thread.account.slab.set(None);
            thread.account.part.set((self.scopes.part, None));
        }
    }

    fn close_slab(&self, thread: &Thread) {
        if let Some(slab) = self.current_slab(thread) {
            journal::lock().append(SlabClosed { slab }, &[]);
        }
    }

    /// For a thread that will not count again.
    pub fn close_account(&mut self, thread: &Thread) {
        // One that was killed in the cache leaves its slab marked as running.
        self.visitors -= usize::from(thread.account.is_visitor.get());
        self.close_slab(thread);
        Trace::of(thread).into_iter().for_each(Trace::close);
        self.unpin(thread);
        self.reserved.remove_thread(thread.block.range());
    }

    #[inline]
    pub fn enter_cache(&mut self, thread: &Thread) {
        if self.current_slab(thread).is_none() {
            self.open_slab(thread);
        }
        thread.account.is_visitor.set(true);
        self.visitors += 1;
        add(thread, CounterId::RUNNING, 1);
    }

    #[inline]
    pub fn leave_cache(&mut self, thread: &Thread) {
        if thread.account.is_visitor.replace(false) {
            self.visitors -= 1;
            add(thread, CounterId::RUNNING, -1);
        }
    }

    /// Puts the counts right for a visitor that leaves its block at `position`.
    pub fn cut_block_short(&mut self, thread: &Thread, position: &Position) {
        transitions::cut_block_short(thread, position);
        if let Some(Unsettled { added, taken_back, instructions }) = position.unsettled {
            added.into_iter().for_each(|counter| add(thread, counter, 1));
            add(thread, taken_back, -1);
            if self.cache.host().watches.keeps_total() {
                add_to(trace::total(thread), instructions);
            }
        }
        if let Some((span, times)) = position.point.correction(position.block) {
            add(thread, self.counters.part(position.counter, span), times);
            let start = usize::from(position.block.start + span.start);
            if let Some(part) = self.cache.source(position.region).get(start..start + usize::from(span.len)) {
                add_to(trace::total(thread), times * self.translator.count_instructions(part) as i64);
                if thread.block.shape.watches.has(Watches::ACCESS_TOTALS) {
                    let totals = thread.slots().accesses.iter().zip(self.translator.count_accesses(part));
                    totals.for_each(|(total, accesses)| add_to(total, times * accesses));
                }
            }
        }
    }

    /// Tallies the iterations so far, if the visitor leaves in the middle of a tallied REP instruction.
    pub fn settle_iterations(&mut self, thread: &Thread, position: &Position, rcx: u64) {
        let (slots, watches) = (thread.slots(), self.cache.host().watches);
        let Some(repeating) = Repeating::take(&slots.repeating) else { return };
        let iterations = repeating.iterations(slots.tallied.load(Relaxed), rcx) as i64;
        let span = Span { start: position.point.source - position.block.start, len: repeating.instruction_len() };
        for (kind, watch) in [(TallyKind::ITERATIONS, Watches::TALLIES), (TallyKind::EXECUTIONS, Watches::REP_RULES)] {
            if watches.has(watch) {
                add(thread, self.counters.tally(Tally { block: position.counter, span, kind }), iterations);
            }
        }
        if watches.has(Watches::REP_RULES) && watches.keeps_total() {
            add_to(trace::total(thread), iterations);
        }
    }

    pub fn tally_illegal(&mut self, thread: &Thread, position: &Position) {
        let start = position.point.source - position.block.start;
        let span = Span { start, len: position.block.len - start };
        if self.cache.host().watches.has(Watches::ILLEGAL) && span.len > 0 {
            add(thread, self.counters.tally(Tally { block: position.counter, span, kind: TallyKind::ILLEGAL }), 1);
        }
    }

    /// Takes back the count of an instruction that the engine was to carry out, and did not.
    pub fn uncount_instruction(&mut self, thread: &Thread, address: GuestAddress, len: u8) {
        // If another thread has unmapped the code meanwhile, only the total can be kept right.
        let mut stand_in = [0x2e; 15];
        stand_in[13..].copy_from_slice(&[0x0f, 0x05]);
        let code = &mut stand_in[15 - usize::from(len)..];
        let _ = guest::read_bytes(address, code);
        self.uncount(thread, address, code);
    }

    /// Takes back the count of the instructions that the thread has just run.
    pub fn uncount(&mut self, thread: &Thread, address: GuestAddress, code: &[u8]) {
        let key = (address, origin(&self.mappings, self.generation, address).0, code.into());
        let counter = self.counters.uncounted.get(&key).copied().unwrap_or_else(|| {
            let span = Span { start: 0, len: code.len() as u16 };
            self.counters.define_code(&self.mappings, self.generation, address, [span].into_iter(), code)
        });
        self.counters.uncounted.insert(key, counter);
        if self.current_slab(thread).is_none() {
            self.open_slab(thread);
        }
        let instructions = self.translator.count_instructions(code);
        add_to(trace::total(thread), -(instructions as i64));
        steps::retract(thread, instructions);
        add(thread, counter, -1);
    }
}
