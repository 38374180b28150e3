//! The code that tells of a thread's [accesses, fetches and branches](abacist_protocol::memory).
//!
//! An access is told of *after* its instruction, so one that faults leaves no trace. Three registers are borrowed
//! for as long as the block's own instructions leave them alone, and no flag is touched:
//!
//! ```text
//! lea   address, [operand]
//! the instruction
//! rcx = the slot of `address` in the filter, which `own` leads to
//! unless the last byte lies in that slot's line:
//!     call the engine's routine, on the stack below `own`
//! ```

mod effective;
mod intricate;
mod templates;

use crate::addresses::{Access, Finder, Shape};
use crate::assembler::Assembler;
use crate::operands::{Original, gpr};
use crate::scan::{Decoded, Flow};
use crate::segment;
use crate::slots::{self, Gpr, GprSet};
use abacist_protocol::memory::{LINE_BYTES, Site, UNFILTERED_FETCH_BYTES, What};
use abacist_protocol::store::{CounterId, Watches};
use abacist_protocol::{CacheAddress, GuestAddress};
use alloc::vec::Vec;
use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic};
use templates::{Borrowed, Trial};

/// The templates are long, and a region's code is bounded.
pub(crate) const LONGEST_REGION: usize = 96;
/// No instruction uses these without naming them, and no other template borrows them.
const SPARE: [Gpr; 7] = [Gpr(15), Gpr(14), Gpr(10), Gpr(9), Gpr(8), Gpr(13), Gpr(12)];

/// `not qword [rsp - 8]`, twice.
const TRY_PUSH: &[u8] = &[0x48, 0xf7, 0x54, 0x24, 0xf8, 0x48, 0xf7, 0x54, 0x24, 0xf8];
/// `mov rcx, [rsp]`
const TRY_POP: &[u8] = &[0x48, 0x8b, 0x0c, 0x24];

/// Offsets in a thread's filter, which lies beyond its counters.
pub mod filter {
    use abacist_protocol::store::Watches;

    /// The instructions so far in scope, less those up to the end of the window.
    pub const CLOCK: u32 = 0;
    pub const WINDOW_END: u32 = 8;
    /// For windows of real time: when the first began, and how long after it the latest did.
    pub const BEGAN: u32 = 16;
    pub const LAST_START: u32 = 24;
    /// A slot has [`code_tag`] of its line.
    pub const CODE: u32 = 64;
    pub const CACHE_CODE_SLOTS: u32 = 64;
    pub const FOOTPRINT_CODE_SLOTS: u32 = 1 << 13;
    /// A slot has -4 times the address of its line. A cache's are picked by 8 bits, so each set has four.
    pub const CACHE_DATA: u32 = CODE + 8 * CACHE_CODE_SLOTS;
    pub const LOADS: u32 = CODE + 8 * FOOTPRINT_CODE_SLOTS;
    pub const STORES: u32 = LOADS + (8 << 16);

    pub const fn bytes(watches: Watches) -> u32 {
        match (watches.has(Watches::FOOTPRINT), watches.has(Watches::CACHES)) {
            (true, _) => STORES + (8 << 16),
            (false, true) => CACHE_DATA + 8 * 256,
            (false, false) => 0,
        }
    }

    /// Drops the bits that pick the slot. It is small at both ends of the address space, where most code lies.
    pub const fn code_tag(address: u64) -> u64 {
        ((address << 17) as i64 >> 29) as u64
    }
}

/// What the templates need of the engine. Each routine takes a label in ecx and a value on the stack, which it pops.
/// They change rcx alone.
#[derive(Clone, Copy, Debug, Default)]
pub struct Routines {
    /// Writes an event.
    pub note: CacheAddress,
    /// These also enter its lines into the filter.
    pub access: CacheAddress,
    pub fetch: CacheAddress,
    /// Writes none, but takes the ecx lines from that address on out of a cache's filter.
    pub forget: CacheAddress,
    /// The distance from the slots to the filter.
    pub filter: u32,
    /// Whether a footprint's slots are picked by 16 bits and not 8, which takes BMI2.
    pub has_wide_filter: bool,
}

/// What one instruction of the block needs.
#[derive(Clone, Copy)]
struct Needs {
    /// Of those that may be borrowed.
    registers: GprSet,
    accesses: [Option<Access>; 2],
}

impl Needs {
    /// Whether its accesses need describing, since the filter cannot judge them.
    fn is_intricate(&self, instruction: &Instruction) -> bool {
        let is_plain = |access: &Access| {
            access.shape == Shape::Single && access.bytes.is_power_of_two() && u64::from(access.bytes) <= LINE_BYTES
        };
        let pushes = matches!(instruction.mnemonic(), Mnemonic::Push | Mnemonic::Call);
        !self.accesses.iter().flatten().all(is_plain) || (self.accesses[1].is_some() && !pushes)
    }
}

#[derive(Default)]
pub struct Watcher {
    finder: Finder,
    needs: Vec<Needs>,
    borrowed: Borrowed,
    /// The first address that the block has not fetched.
    fetched: u64,
}

impl Watcher {
    fn needs(&mut self, instruction: &Instruction) -> Needs {
        let operands = (0..instruction.op_count()).map(|operand| instruction.op_register(operand));
        let named = operands.chain([instruction.memory_base(), instruction.memory_index()]).filter_map(gpr);
        let mut needs = Needs { registers: named.fold(GprSet::EMPTY, GprSet::with), accesses: [None; 2] };
        if self.finder.uses(instruction, Gpr::RCX) || segment::loads_selector(instruction) {
            needs.registers = needs.registers.with(Gpr::RCX);
        }
        for access in self.finder.accesses(instruction) {
            match &mut needs.accesses {
                [free @ None, _] => *free = Some(access),
                // ENTER reads a run of words, and writes another, each downwards.
                [Some(run), _] | [_, Some(run)]
                    if instruction.mnemonic() == Mnemonic::Enter && run.reads == access.reads =>
                {
                    *run = Access { bytes: run.bytes + access.bytes, ..access };
                }
                [_, second] => *second = Some(access),
            }
        }
        needs
    }

    /// How many reads and writes each instruction of `code` counts as, unless its events say that.
    pub fn plain_accesses<'a>(&'a mut self, code: &'a [u8], watches: Watches) -> impl Iterator<Item = [u8; 2]> {
        let instructions = Decoder::new(64, code, DecoderOptions::NONE).into_iter();
        instructions.map(move |instruction| count_plain(&self.needs(&instruction), &instruction, watches))
    }

    pub(crate) fn begin_block(&mut self, code: &mut Assembler, block: &[Decoded]) {
        let watches = code.host.watches;
        self.needs.clear();
        let mut sums = [0; 2];
        for Decoded { instruction, flow, .. } in block {
            let mut needs = self.needs(instruction);
            let counts = count_plain(&needs, instruction, watches);
            sums = [sums[0] + counts[0], sums[1] + counts[1]];
            if !watches.has(Watches::ACCESSES) || matches!(flow, Flow::Service(_) | Flow::Trap) {
                needs.accesses = [None; 2];
            }
            self.needs.push(needs);
        }
        let first = GuestAddress(block[0].instruction.ip());
        self.fetched = first.0;
        code.block_sums = [(0, 0); 2];
        if watches.has(Watches::ACCESS_TOTALS) {
            code.block_sums = [(slots::READS, sums[0]), (slots::WRITES, sums[1])];
        } else if watches.has(Watches::FOOTPRINT) {
            code.block_sums[0] = (code.host.memory.filter + filter::CLOCK, block.len() as u8);
            if may_close_a_cycle(&block[block.len() - 1]) {
                self.borrowed.check_clock(code, first);
            }
        }
    }

    /// Before the block's instruction at `index`, and before its counter.
    pub(crate) fn before(
        &mut self,
        code: &mut Assembler,
        block: CounterId,
        index: usize,
        decoded: &Decoded,
        original: Original,
    ) {
        let (needs, site, instruction) = (self.needs[index], Site::new(block, index), &decoded.instruction);
        if self.borrowed.registers().is_some_and(|held| held.iter().any(|&held| needs.registers.contains(held))) {
            self.borrowed.give_back(code);
        }
        if needs.registers.contains(Gpr::RCX) {
            self.borrowed.give_back_rcx(code);
        }
        if !matches!(decoded.flow, Flow::Next | Flow::Idle) {
            return self.before_transfer(code, site, decoded, original);
        }
        if needs.is_intricate(instruction) {
            self.borrow(code, index);
            self.borrowed.describe(code, site, decoded, needs.accesses.iter().flatten());
            return self.borrowed.give_back(code);
        }
        if let Some(access) = needs.accesses[0] {
            self.borrow(code, index);
            self.borrowed.locate(code, &access);
        }
        // The templates of transitions borrow it too.
        if needs.registers.contains(Gpr::RCX) || code.host.watches.has(Watches::TRANSITIONS) {
            self.borrowed.give_back_rcx(code);
        }
    }

    /// After an instruction that has run on to the next.
    pub(crate) fn after(&mut self, code: &mut Assembler, block: CounterId, index: usize, decoded: &Decoded) {
        let (needs, site) = (self.needs[index], Site::new(block, index));
        self.fetch(code, site, &decoded.instruction);
        if needs.is_intricate(&decoded.instruction) {
            self.borrowed.conclude(code, site);
        } else if let [Some(access), pushed] = needs.accesses {
            self.borrowed.check(code, site, &access, None);
            if let Some(pushed) = pushed {
                self.borrowed.locate_on_stack(code, 0);
                self.borrowed.check(code, site, &pushed, None);
            }
        }
        if index + 1 == self.needs.len() {
            self.borrowed.give_back(code);
        }
    }

    pub(crate) fn end_region(&mut self, code: &mut Assembler) {
        self.borrowed.emit_misses(code);
    }

    /// Nothing can follow a branch, so its accesses are tried out first, where the filter does not know them.
    fn before_transfer(&mut self, code: &mut Assembler, site: Site, decoded: &Decoded, original: Original) {
        let Decoded { instruction, source, flow, .. } = *decoded;
        let watches_branches = code.host.watches.has(Watches::BRANCHES);
        let is_indirect = matches!(flow, Flow::IndirectCall | Flow::IndirectJump);
        let [first, second] = self.needs[site.index()].accesses;
        let (target, stack) =
            if is_indirect && first.is_some_and(|first| first.reads) { (first, second) } else { (None, first) };
        if first.is_some() {
            self.borrow(code, site.index());
        }
        if let Some(target) = &target {
            self.borrowed.locate(code, target);
        }
        if target.is_some() || (is_indirect && watches_branches) {
            self.borrowed.load_target(code, original);
        }
        if is_indirect && watches_branches {
            self.borrowed.note_target(code, site, instruction.ip());
        }
        self.fetch(code, site, &instruction);
        if let Some(target) = &target {
            self.borrowed.check(code, site, target, None);
        }
        if let Some(stack) = &stack {
            self.borrowed.locate_on_stack(code, if stack.writes { -8 } else { 0 });
            let instruction = if stack.writes { TRY_PUSH } else { TRY_POP };
            self.borrowed.check(code, site, stack, Some(Trial { source, instruction }));
        }
        if watches_branches && matches!(flow, Flow::Conditional | Flow::ShortConditional) {
            self.borrowed.note_branch(code, site, original, flow == Flow::Conditional);
        }
        self.borrowed.give_back(code);
    }

    fn fetch(&mut self, code: &mut Assembler, site: Site, instruction: &Instruction) {
        let watches = code.host.watches;
        let step = if watches.has(Watches::UNFILTERED) { UNFILTERED_FETCH_BYTES } else { LINE_BYTES };
        while watches.has(Watches::ACCESSES) && self.fetched < instruction.next_ip() {
            let line = self.fetched & !(step - 1);
            self.borrowed.check_code(code, site, line);
            self.fetched = line + step;
        }
    }

    /// Takes the two spare registers that the block leaves alone for longest, unless two are held.
    fn borrow(&mut self, code: &mut Assembler, index: usize) {
        if self.borrowed.registers().is_none() {
            let ahead = &self.needs[index..];
            let mut spare = SPARE;
            spare.sort_by_key(|&register| {
                let next_use = ahead.iter().position(|needs| needs.registers.contains(register));
                core::cmp::Reverse(next_use.unwrap_or(usize::MAX))
            });
            self.borrowed.take(code, spare[0], spare[1]);
        }
    }
}

fn count_plain(needs: &Needs, instruction: &Instruction, watches: Watches) -> [u8; 2] {
    let plain = needs.accesses.iter().flatten().filter(|_| !needs.is_intricate(instruction));
    plain.fold([0; 2], |mut counts, access| {
        counts[usize::from(watches.counts_as_write(access.reads, access.writes))] += 1;
        counts
    })
}

/// Every loop and every recursion has such a branch.
fn may_close_a_cycle(last: &Decoded) -> bool {
    match last.flow {
        Flow::IndirectCall | Flow::IndirectJump => true,
        Flow::Jump | Flow::Conditional | Flow::ShortConditional | Flow::Call | Flow::BareCall => {
            last.instruction.near_branch64() <= last.instruction.ip()
        }
        _ => false,
    }
}

/// The filters that an access is checked against, and what its event would say in each.
fn checks(access: &Access, watches: Watches) -> impl Iterator<Item = (u32, What)> {
    let what = |is_store| What::access(access.bytes, is_store);
    let both = match watches.has(Watches::FOOTPRINT) {
        true => {
            [access.reads.then(|| (filter::LOADS, what(false))), access.writes.then(|| (filter::STORES, what(true)))]
        }
        false => [Some((filter::CACHE_DATA, what(watches.counts_as_write(access.reads, access.writes)))), None],
    };
    both.into_iter().flatten()
}
