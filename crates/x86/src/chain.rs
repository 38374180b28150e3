//! Chains: blocks that nearly always run one after another, laid out in that order and counted once.
//!
//! The first block's counter stands for the whole chain. A branch that leaves it early goes through a stub that takes
//! back the rest, in the counter of the first block that it misses. Which way a branch goes is learnt from an earlier
//! translation's counts, and is only ever a hint.

use crate::assembler::{Assembler, JMP};
use crate::region::{Exit, ExitKind, Indirect};
use crate::scan::{Decoded, Flow};
use crate::slots::{self, Gpr};
use crate::state_map::Stage;
use abacist_protocol::GuestAddress;
use abacist_protocol::store::CounterId;
use iced_x86::{Decoder, DecoderOptions, FlowControl};

/// How a hot branch behaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bias {
    Falls,
    Jumps,
    Mixed,
}

/// The direct branch that ends a block.
pub enum Ending {
    Conditional(GuestAddress),
    Jump,
}

impl Ending {
    pub fn of(code: &[u8], address: GuestAddress) -> Option<Self> {
        let last = Decoder::with_ip(64, code, address.0, DecoderOptions::NONE).into_iter().last()?;
        match last.flow_control() {
            FlowControl::ConditionalBranch => Some(Self::Conditional(GuestAddress(last.near_branch64()))),
            FlowControl::UnconditionalBranch => Some(Self::Jump),
            _ => None,
        }
    }
}

impl Decoded {
    /// Lets the chain run on through this branch, and returns whether it can. `jumps_to` is its target's offset, if the
    /// region may go on there. What is left of the branch is the rare way out.
    pub(crate) fn pass(&mut self, bias: Bias, jumps_to: Option<u16>) -> bool {
        self.passes_to = match (self.flow, bias, jumps_to) {
            (Flow::Conditional, Bias::Falls, _) => Some(self.end()),
            (Flow::Conditional, Bias::Jumps, Some(_)) => {
                self.instruction.negate_condition_code();
                self.instruction.set_near_branch64(self.instruction.next_ip());
                jumps_to
            }
            (Flow::Jump, Bias::Jumps, Some(_)) => {
                self.flow = Flow::Idle;
                jumps_to
            }
            _ => None,
        };
        self.passes_to.is_some()
    }
}

/// A branch out of the middle of a chain.
pub(crate) struct SideExit {
    site: u16,
    target: GuestAddress,
    /// The chain's counter, unless that has been incremented by then.
    uncounted: Option<CounterId>,
    missed: CounterId,
    /// What the running total lacks.
    instructions: i32,
}

impl Assembler {
    /// `left` is how many instructions of the chain follow the branch.
    pub(crate) fn side_exit(&mut self, branch: &Decoded, chain: CounterId, missed: CounterId, left: usize) {
        self.mark(branch.source, Stage::Before);
        let site = self.branch_later(&[0x0f, 0x80 | branch.condition()]);
        let (target, uncounted) = (GuestAddress(branch.instruction.near_branch64()), (!self.counted).then_some(chain));
        let instructions = if self.counted { 0 } else { i32::from(self.block_instructions) } - left as i32;
        self.side_exits.push(SideExit { site, target, uncounted, missed, instructions });
    }

    pub(crate) fn side_exit_stubs(&mut self) {
        let mut exits = core::mem::take(&mut self.side_exits);
        for SideExit { site, target, uncounted, missed, instructions } in exits.drain(..) {
            self.bind(site, self.position());
            self.spill(Gpr::RCX);
            if self.host.watches.keeps_total() {
                self.add_through(Gpr::RCX, slots::TOTAL, instructions);
            }
            uncounted.into_iter().for_each(|chain| self.add_through(Gpr::RCX, slots::counter(chain), 1));
            self.add_through(Gpr::RCX, slots::counter(missed), -1);
            self.hash_target(Gpr::RCX);
            self.skip_if_rcx_is_zero(|code| {
                code.restore(Gpr::RCX);
                code.exit(JMP, ExitKind::Jump, target);
            });
            let site = self.branch_later(JMP);
            self.region.exits.push(Exit { target, site, kind: ExitKind::Heat });
        }
        self.side_exits = exits;
    }

    /// Before the pad of a jump to a block that is not known to be hot, as a new case of an interpreter is.
    pub(crate) fn watch_heat_at_pad(&mut self, counter: CounterId) {
        self.heat_at_pad = Some((counter, self.position()));
        self.branch(JMP, self.host.rises[Indirect::Jump as usize]);
    }

    pub(crate) fn report_heat_at_pad(&mut self) {
        if let Some((counter, trampoline)) = self.heat_at_pad.take() {
            self.load_low_half(Gpr::RCX, slots::counter(counter));
            self.bytes(&[0xe3, self.short_displacement(trampoline).expect("a pad is short")]);
        }
    }

    /// In a return or an indirect jump that is not known to be hot, with rcx spilled: once in 65,536 times it goes
    /// through the engine. `finish` emits the usual way.
    pub(crate) fn report_heat(
        &mut self,
        counter: CounterId,
        kind: Indirect,
        source: u16,
        finish: impl FnOnce(&mut Self),
    ) {
        self.load_low_half(Gpr::RCX, slots::counter(counter));
        let spilled = self.spilled;
        self.skip_if_rcx_is_zero(finish);
        if kind == Indirect::Return {
            self.spilled = spilled;
            self.mark(source, Stage::Before);
            self.pop_rcx();
            self.forget_spill(Gpr::RCX);
        }
        self.branch(JMP, self.host.rises[kind as usize]);
    }
}
