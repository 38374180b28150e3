//! The templates of a *step*: a region of one instruction, which leaves for the engine whichever way it goes. No table
//! or link leads into a step or out of it, so threads that are not traced run their usual code meanwhile.

use crate::assembler::{Assembler, JMP};
use crate::counter::Method;
use crate::region::{Exit, ExitKind};
use crate::slots::{self, Gpr};
use crate::state_map::Stage;
use abacist_protocol::GuestAddress;
use abacist_protocol::store::CounterId;
use iced_x86::Instruction;

impl Assembler {
    /// `counter` is given if the template is to increment it.
    pub(crate) fn step_back(&mut self, source: u16, ret: &Instruction, counter: Option<CounterId>) {
        self.spill(Gpr::RCX);
        if let Some(counter) = counter {
            self.count(counter, Method::InBranch);
        }
        self.mark(source, Stage::Before);
        // pop rcx
        self.bytes(&[0x59]);
        self.add(Gpr::RSP, ret.stack_pointer_increment() - 8);
        self.store(slots::TARGET, Gpr::RCX);
        self.step_to_target(source, None);
    }

    /// Expects rcx to be spilled, and the target in its slot.
    pub(crate) fn step_to_target(&mut self, source: u16, return_address: Option<GuestAddress>) {
        if let Some(address) = return_address {
            self.mark(source, Stage::Before);
            self.push_constant(address.0);
        }
        self.restore(Gpr::RCX);
        self.exit(JMP, ExitKind::IndirectStep, GuestAddress(0));
    }

    /// At the start of a usual block, so that the engine can stop skipping in time.
    pub(crate) fn count_down_blocks(&mut self, address: GuestAddress) {
        self.spill(Gpr::RCX);
        self.load(Gpr::RCX, slots::BLOCKS_LEFT);
        self.add(Gpr::RCX, -1);
        self.store(slots::BLOCKS_LEFT, Gpr::RCX);
        let displacement = self.reach_trampoline(&mut None, |code| {
            let site = code.branch_later(JMP);
            code.region.exits.push(Exit { target: address, site, kind: ExitKind::Countdown });
        });
        self.bytes(&[0xe3, displacement]);
        self.restore(Gpr::RCX);
    }
}
