//! Turns scanned instructions into a region, block by block.

use crate::assembler::{Assembler, Host, JMP};
use crate::chain::Bias;
use crate::classify::Classifier;
use crate::counter::{self, Method};
use crate::events::Function;
use crate::memory::Watcher;
use crate::operands::{Original, gpr};
use crate::pretence::Pretence;
use crate::region::{Arrival, Block, CallSite, ExitKind, Indirect, Region};
use crate::scan::{Decoded, Flow, MAX_INSTRUCTIONS, scan};
use crate::slots::{self, Gpr};
use crate::state_map::Stage;
use crate::transitions;
use abacist_protocol::record::Span;
use abacist_protocol::store::{CounterId, Watches};
use abacist_protocol::{CacheAddress, GuestAddress};
use alloc::vec::Vec;

/// The most source that a request may offer.
pub const MAX_SOURCE: usize = 1024;
/// No region's code is longer.
pub const MAX_CODE: usize = u16::MAX as usize;

/// An increment has to wait for the last one of the same counter, which takes longer than a short loop does. So a
/// loop of one block is repeated, each time with a counter of its own, up to about this many instructions.
const UNROLLED_INSTRUCTIONS: usize = 20;
const MOST_EXTRA_COPIES: usize = 3;

pub struct Request<'a> {
    pub address: GuestAddress,
    /// The guest's bytes from `address` on. The region may use fewer.
    pub source: &'a [u8],
    /// Whether the source can change without the engine's knowledge.
    pub checked: bool,
    /// Whether the guest has mapped a device, so that no read may be made twice.
    pub reads_have_effects: bool,
    pub pretence: Pretence,
    pub arrival: Arrival,
    /// Whether the region is to be a single step of a traced thread.
    pub is_step: bool,
    /// If functions are watched, the one at `address`. The region ends with it.
    pub function: Option<&'a Function>,
    /// Where the code will be placed.
    pub at: CacheAddress,
    pub literals_at: CacheAddress,
    pub first_counter: CounterId,
}

/// What the cache already holds.
pub trait Existing {
    fn has_block(&self, address: GuestAddress) -> bool;
    fn is_bare_return(&self, address: GuestAddress) -> bool;
    /// Of the branch that ends at this address, if it is known to be hot.
    fn bias(&self, end: GuestAddress) -> Option<Bias>;
    /// A call must have one sequence only: the table holds one pad for its return address, and returns to any
    /// other would always be mispredicted.
    fn call_sequence(&self, site: CallSite, return_address: GuestAddress) -> Option<CacheAddress>;
}

/// What is wrong with the first instruction of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untranslatable {
    /// It runs past the end of the source.
    Truncated,
    Undecodable,
    /// Completes the sentence "The program …".
    Unsupported(&'static str),
}

/// Keeps its buffers from one translation to the next.
pub struct Translator {
    code: Assembler,
    classifier: Classifier,
    watcher: Watcher,
    decoded: Vec<Decoded>,
    /// For each instruction so far, where the code of its block starts.
    block_starts: Vec<u16>,
    /// Forward branches within the region: the displacement, and the index of the target.
    forward: Vec<(u16, u8)>,
}

impl Translator {
    pub fn new(host: Host) -> Self {
        Self {
            code: Assembler::new(host),
            classifier: Classifier::default(),
            watcher: Watcher::default(),
            decoded: Vec::new(),
            block_starts: Vec::new(),
            forward: Vec::new(),
        }
    }

    /// How many instructions `code` holds.
    pub fn count_instructions(&mut self, code: &[u8]) -> usize {
        self.classifier.instructions(code).count()
    }

    /// How many plain reads and writes `code` makes.
    pub fn count_accesses(&mut self, code: &[u8]) -> [i64; 2] {
        let each = self.watcher.plain_accesses(code, self.code.host.watches);
        each.fold([0; 2], |[reads, writes], more| [reads + i64::from(more[0]), writes + i64::from(more[1])])
    }

    /// The latest translation.
    pub fn region(&self) -> &Region {
        &self.code.region
    }

    /// Makes a region of no blocks: another way to arrive at `block`, the existing translation of `address`.
    pub fn adapt(
        &mut self,
        arrival: Arrival,
        address: GuestAddress,
        function: Option<&Function>,
        block: CacheAddress,
        at: CacheAddress,
    ) {
        self.code.begin(at, function);
        self.code.arrive(arrival, address);
        self.code.branch(JMP, block);
    }

    pub fn translate(&mut self, request: &Request, existing: &impl Existing) -> Result<(), Untranslatable> {
        scan(request, self.code.host.watches, existing, &mut self.classifier, &mut self.decoded)?;
        self.code.begin(request.at, request.function);
        self.code.literals = request.literals_at;
        let first_branch = self
            .decoded
            .iter()
            .find(|decoded| decoded.passes_to.is_some() || !matches!(decoded.flow, Flow::Next | Flow::Idle));
        if request.arrival == Arrival::Indirect(Indirect::Jump) && first_branch.is_some_and(|branch| branch.could_chain)
        {
            self.code.watch_heat_at_pad(request.first_counter);
        }
        self.code.arrive(request.arrival, request.address);
        self.block_starts.clear();

        let decoded = core::mem::take(&mut self.decoded);
        let mut falls_through = false;
        let mut room = MAX_INSTRUCTIONS - decoded.len();
        for block in decoded.chunk_by(|_, next| !next.starts_block) {
            let (first, (last, body)) = (self.block_starts.len(), block.split_last().expect("a block is not empty"));
            self.block_starts.resize(first + block.len(), self.code.position());
            if last.flow == Flow::Conditional
                && last.local_target == Some(first as u8)
                && !request.checked
                && request.function.is_none()
                && !self.code.host.watches.has(Watches::MEMORY)
            {
                let extra_copies = (UNROLLED_INSTRUCTIONS / block.len()).min(MOST_EXTRA_COPIES).min(room / block.len());
                room -= extra_copies * block.len();
                let mut leave = Decoded { local_target: Some((first + block.len()) as u8), ..*last };
                leave.instruction.negate_condition_code();
                let copy = [body, &[leave]].concat();
                (0..extra_copies).for_each(|_| _ = self.block(request, &copy, existing));
            }
            falls_through = self.block(request, block, existing);
        }
        self.block_starts.push(self.code.position());
        let source_len = decoded.last().map_or(0, Decoded::end);
        if let Some(last) = decoded.last().filter(|_| falls_through) {
            let restores =
                self.code.host.watches.has(Watches::TRANSITIONS) && transitions::restores_state(&last.instruction);
            // Otherwise the engine must see what the instruction did before any signal is handled.
            let onward = last.passes_to.unwrap_or(source_len);
            if last.flow == Flow::Trap || !(restores || request.is_step || onward != source_len) {
                self.code.mark(source_len, Stage::Before);
            }
            let kind = if restores { ExitKind::Restored } else { ExitKind::Jump };
            self.code.exit(JMP, kind, request.address + onward.into());
        }
        self.code.side_exit_stubs();
        self.watcher.end_region(&mut self.code);
        self.decoded = decoded;

        for (site, target) in self.forward.drain(..) {
            self.code.bind(site, self.block_starts[usize::from(target)]);
        }
        self.code.number_tallies(request.first_counter);
        self.code.region.source_len = source_len;
        let region = &mut self.code.region;
        region
            .final_jump
            .take_if(|_| region.exits.last().is_none_or(|last| usize::from(last.site) + 4 != region.code.len()));
        Ok(())
    }

    /// Starts the block that `rest`, which is what is left of a chain, begins with. Returns where it ends.
    fn open_block(&mut self, rest: &[Decoded], depth: u8) -> u16 {
        let code = &mut self.code;
        let len = rest.iter().position(|decoded| decoded.passes_to.is_some()).map_or(rest.len(), |last| last + 1);
        let (start, end) = (rest[0].source, rest[len - 1].end());
        code.block = code.region.blocks.len() as u8;
        let source = Span { start, len: end - start };
        code.region.blocks.push(Block {
            source,
            code: code.position(),
            instructions: rest.len() as u8,
            depth,
            leads_on: len < rest.len(),
            could_chain: rest[len - 1].could_chain,
        });
        code.mark(start, Stage::Before);
        end
    }

    /// Emits a block, or a chain of them. Returns whether control can reach the end of its code.
    fn block(&mut self, request: &Request, block: &[Decoded], existing: &impl Existing) -> bool {
        let counter = CounterId(request.first_counter.0 + self.code.region.blocks.len() as u32);
        (self.code.block_instructions, self.code.counted) = (block.len() as u8, false);
        let (start, end) = (block[0].source, self.open_block(block, 0));
        let (code, mut depth) = (&mut self.code, 0);
        if let Some(identity) =
            request.function.and_then(|function| function.named_start(request.address + start.into()))
        {
            code.notice_named_start(identity, request.address);
        }
        if code.host.watches.has(Watches::SKIPPING) && !request.is_step {
            code.count_down_blocks(request.address + start.into());
        }
        if request.checked {
            code.check_source(start, request.address + start.into(), &request.source[start.into()..end.into()]);
        }

        let watches_memory = code.host.watches.has(Watches::MEMORY);
        if watches_memory {
            self.watcher.begin_block(code, block);
        }

        let (counted_at, method) = counter::place(block, request, code.host.watches.keeps_total() || watches_memory);
        let mut falls_through = true;
        for (index, decoded) in block.iter().enumerate() {
            let method = (index == counted_at).then_some(method);
            let original = Original {
                instruction: &decoded.instruction,
                bytes: &request.source[decoded.source.into()..decoded.end().into()],
                displacement: decoded.displacement.into(),
                source: match method {
                    Some(Method::DeadFlags | Method::DeadRegister(_)) => None,
                    _ => Some(decoded.source),
                },
            };
            if watches_memory {
                self.watcher.before(&mut self.code, counter, index, decoded, original);
            }
            if method == Some(Method::Rehearsal) {
                self.code.copy(original);
            }
            if let Some(method) = method.filter(|&method| method != Method::InBranch) {
                self.code.count(counter, method);
            }
            if decoded.flow == Flow::Next {
                let first_point = self.code.region.points.len();
                self.code.copy_and_tally(original, decoded.source);
                if method == Some(Method::Rehearsal) {
                    self.code.restage(first_point, Stage::Rehearsed);
                }
                if self.code.host.watches.has(Watches::TRANSITIONS) {
                    self.code.follow_upper_halves(block, index, counter);
                }
            } else if decoded.passes_to.is_some() && index + 1 < block.len() {
                depth += 1;
                if decoded.flow == Flow::Conditional {
                    self.code.side_exit(
                        decoded,
                        counter,
                        CounterId(counter.0 + u32::from(depth)),
                        block.len() - index - 1,
                    );
                }
                self.open_block(&block[index + 1..], depth);
            } else {
                self.code.counter = counter;
                let counter = (method == Some(Method::InBranch)).then_some(counter);
                falls_through = self.transfer(decoded, original, counter, existing, request.is_step);
            }
            if let Some(Method::LoadedRegister(register)) = method {
                self.code.forget_spill(register);
            }
            if watches_memory && matches!(decoded.flow, Flow::Next | Flow::Idle) {
                self.watcher.after(&mut self.code, counter, index, decoded);
            }
        }
        falls_through
    }

    /// Emits an instruction that is not simply copied, and returns whether control can reach the end of its code.
    /// `counter` is given if the instruction's template is to increment it.
    fn transfer(
        &mut self,
        decoded: &Decoded,
        original: Original,
        counter: Option<CounterId>,
        existing: &impl Existing,
        is_step: bool,
    ) -> bool {
        let Decoded { instruction, source, flow, .. } = *decoded;
        let next = GuestAddress(instruction.next_ip());
        let len = instruction.len() as u8;
        if flow == Flow::Idle {
            return true;
        }
        self.code.mark(source, Stage::Before);
        match flow {
            Flow::Next | Flow::Idle | Flow::Trap => self.code.copy(original),
            Flow::Jump => self.direct(0xeb, JMP, decoded),
            Flow::Conditional => {
                let condition = decoded.condition();
                self.direct(0x70 | condition, &[0x0f, 0x80 | condition], decoded);
            }
            Flow::ShortConditional => {
                // Taken, it skips the short jump that skips the long one.
                self.code.bytes(&original.bytes[..original.bytes.len() - 1]);
                self.code.bytes(&[2, 0xeb, 0]);
                let skip = self.code.position();
                self.direct(0xeb, JMP, decoded);
                self.code.region.code[usize::from(skip) - 1] = (self.code.position() - skip) as u8;
            }
            Flow::Call if is_step => {
                self.code.push_constant(next.0);
                self.direct(0xeb, JMP, decoded);
            }
            Flow::IndirectCall | Flow::IndirectJump if is_step => {
                self.fetch_target(original, counter);
                self.code.step_to_target(source, (flow == Flow::IndirectCall).then_some(next));
            }
            Flow::Return | Flow::BareReturn if is_step => self.code.step_back(source, &instruction, counter),
            Flow::CallNext => self.code.push_constant(next.0),
            Flow::Call => {
                let displacement = Some((GuestAddress(instruction.near_branch64()) - next) as i32);
                return self.call(source, CallSite { len, displacement }, next, existing);
            }
            Flow::IndirectCall => {
                self.fetch_target(original, counter);
                return self.call(source, CallSite { len, displacement: None }, next, existing);
            }
            Flow::IndirectJump if decoded.could_chain => {
                self.fetch_target(original, counter);
                self.code.name_origin();
                self.code.report_heat(self.code.counter, Indirect::Jump, source, |code| {
                    code.load_low_half(Gpr::RCX, slots::TARGET);
                    code.indirect_jump();
                });
            }
            Flow::IndirectJump => {
                self.fetch_target(original, counter);
                self.code.indirect_jump();
            }
            Flow::Return => {
                self.code.spill(Gpr::RCX);
                if let Some(counter) = counter {
                    self.code.count(counter, Method::InBranch);
                }
                match instruction.op_count() {
                    0 if decoded.could_chain => {
                        self.code
                            .report_heat(self.code.counter, Indirect::Return, source, |code| code.return_(source, 0));
                    }
                    0 => self.code.return_(source, 0),
                    _ => self.code.return_(source, instruction.immediate16()),
                }
            }
            Flow::BareCall => {
                self.code.push_constant(next.0);
                self.code.exit(JMP, ExitKind::BareCall, GuestAddress(instruction.near_branch64()));
            }
            Flow::BareReturn => self.code.bare_return(source),
            Flow::Transaction => {
                // Begun and aborted at once: a rollback would undo counts. Without RTM it faults, as natively.
                self.code.bytes(&[0xc7, 0xf8, 3, 0, 0, 0, 0xc6, 0xf8, 0]);
                self.code.exit(JMP, ExitKind::Jump, GuestAddress(instruction.near_branch_target()));
            }
            Flow::Service(service) => self.code.exit(JMP, ExitKind::Service { service, len }, next),
        }
        matches!(flow, Flow::Trap | Flow::Conditional | Flow::ShortConditional | Flow::CallNext)
    }

    fn direct(&mut self, short: u8, long: &[u8], branch: &Decoded) {
        let Some(target) = branch.local_target else {
            return self.code.exit(long, ExitKind::Jump, GuestAddress(branch.instruction.near_branch64()));
        };
        let behind = self.block_starts.get(usize::from(target));
        match behind.and_then(|&start| self.code.short_displacement(start)) {
            Some(displacement) => self.code.bytes(&[short, displacement]),
            None => self.forward.push((self.code.branch_later(long), target)),
        }
    }

    /// Leaves an indirect branch's target in its slot and the table index in rcx.
    fn fetch_target(&mut self, branch: Original, counter: Option<CounterId>) {
        self.code.spill(Gpr::RCX);
        let target = gpr(branch.instruction.op0_register()).unwrap_or_else(|| {
            self.code.load_branch_target(branch);
            Gpr::RCX
        });
        self.code.store(slots::TARGET, target);
        if let Some(counter) = counter {
            self.code.count(counter, Method::InBranch);
            if target == Gpr::RCX {
                self.code.load(Gpr::RCX, slots::TARGET);
            }
        }
        self.code.hash_target(target);
    }

    fn call(&mut self, source: u16, site: CallSite, return_address: GuestAddress, existing: &impl Existing) -> bool {
        let Some(sequence) = existing.call_sequence(site, return_address) else {
            self.code.call(source, site, return_address);
            return true;
        };
        self.code.branch(JMP, sequence);
        self.code.forget_spill(Gpr::RCX);
        self.code.region.borrowed_calls.push(sequence);
        false
    }
}
