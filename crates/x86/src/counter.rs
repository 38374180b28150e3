//! Where a block's counter goes, and its code.
//!
//! Flags or a register are clobbered only right before an instruction that overwrites them and cannot fault, so
//! a signal handler never sees the damage. Nothing is inferred from the ABI.

use crate::assembler::Assembler;
use crate::operands::gpr;
use crate::scan::{Decoded, Flow};
use crate::slots::{self, Gpr};
use crate::translate::Request;
use abacist_protocol::store::CounterId;
use iced_x86::{Instruction, Mnemonic, OpKind};

/// From the cheapest to the dearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    /// The instruction overwrites the flags.
    DeadFlags,
    /// The instruction overwrites this register.
    DeadRegister(Gpr),
    /// The instruction only compares memory. A first run takes its faults, after which the flags are dead.
    Rehearsal,
    /// The instruction is a branch whose template borrows rcx anyway.
    InBranch,
    /// The instruction loads this register. It may fault, so the old value is saved, but never reloaded.
    LoadedRegister(Gpr),
    Spill,
}

impl Method {
    fn cost(self) -> u8 {
        match self {
            Self::DeadFlags => 0,
            Self::DeadRegister(_) => 1,
            Self::Rehearsal => 2,
            Self::InBranch => 3,
            Self::LoadedRegister(_) => 4,
            Self::Spill => 5,
        }
    }
}

/// The instruction of the block before which to count, and how.
pub(crate) fn place(block: &[Decoded], request: &Request, keeps_total: bool) -> (usize, Method) {
    let mut best = (0, Method::Spill);
    for (index, decoded) in block.iter().enumerate() {
        let method = match decoded.flow {
            // A trace's total is added to, which unlike these changes the carry.
            Flow::Next if keeps_total && matches!(decoded.instruction.mnemonic(), Mnemonic::Inc | Mnemonic::Dec) => {
                continue;
            }
            Flow::Next => offered_by(&decoded.instruction),
            Flow::Return | Flow::IndirectJump | Flow::IndirectCall => Method::InBranch,
            _ => continue,
        };
        if method == Method::DeadFlags {
            return (index, method);
        }
        if method.cost() < best.1.cost() && !(request.reads_have_effects && method == Method::Rehearsal) {
            best = (index, method);
        }
    }
    best
}

#[inline]
fn offered_by(instruction: &Instruction) -> Method {
    use Mnemonic::{Add, And, Cmp, Dec, Inc, Lea, Mov, Movsx, Movsxd, Movzx, Neg, Or, Pop, Sub, Test, Xor};
    let is_in_registers = instruction.op0_kind() == OpKind::Register && instruction.op1_kind() != OpKind::Memory;
    match instruction.mnemonic() {
        Add | And | Cmp | Dec | Inc | Neg | Or | Sub | Test | Xor if is_in_registers => Method::DeadFlags,
        Cmp | Test => Method::Rehearsal,
        mnemonic @ (Lea | Mov | Movsx | Movsxd | Movzx | Pop) => {
            let written = instruction.op0_register();
            let Some(register) = gpr(written).filter(|&register| written.size() >= 4 && register != Gpr::RSP) else {
                return Method::Spill;
            };
            let sources = [instruction.op1_register(), instruction.memory_base(), instruction.memory_index()];
            if sources.into_iter().any(|source| gpr(source) == Some(register)) {
                Method::Spill
            } else if mnemonic == Lea || instruction.op1_register().is_gpr() || is_immediate(instruction.op1_kind()) {
                Method::DeadRegister(register)
            } else {
                Method::LoadedRegister(register)
            }
        }
        _ => Method::Spill,
    }
}

fn is_immediate(kind: OpKind) -> bool {
    matches!(kind, OpKind::Immediate32 | OpKind::Immediate32to64 | OpKind::Immediate64)
}

impl Assembler {
    pub fn count(&mut self, counter: CounterId, method: Method) {
        let slot = slots::counter(counter);
        match method {
            Method::DeadFlags | Method::Rehearsal => {
                self.increment(slot);
                self.sums().for_each(|(slot, amount)| self.add_to_slot(slot, amount));
            }
            Method::DeadRegister(register) => self.increment_through(register, slot),
            Method::InBranch => self.increment_through(Gpr::RCX, slot),
            Method::LoadedRegister(register) => {
                self.spill(register);
                self.increment_through(register, slot);
            }
            Method::Spill => {
                self.spill(Gpr::R11);
                self.increment_through(Gpr::R11, slot);
                self.restore(Gpr::R11);
            }
        }
        self.counted = true;
    }

    fn increment_through(&mut self, register: Gpr, slot: u32) {
        self.add_through(register, slot, 1);
        self.sums().for_each(|(slot, amount)| self.add_through(register, slot, amount.into()));
    }

    /// The running totals that the block adds to, and how much.
    #[inline]
    fn sums(&self) -> impl Iterator<Item = (u32, u8)> + use<> {
        let total = (slots::TOTAL, if self.host.watches.keeps_total() { self.block_instructions } else { 0 });
        [total, self.block_sums[0], self.block_sums[1]].into_iter().filter(|&(_, amount)| amount != 0)
    }

    pub fn add_through(&mut self, register: Gpr, slot: u32, amount: i32) {
        self.load(register, slot);
        self.add(register, amount);
        self.store(slot, register);
    }
}
