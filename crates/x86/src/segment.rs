//! The instructions that use GS other than in an explicit operand. The real GS base is the engine's, and the guest's
//! is kept in a slot.

use crate::assembler::Assembler;
use crate::classify::has_memory_operand;
use crate::operands::{Original, gpr};
use crate::slots::{self, Gpr};
use crate::state_map::Stage;
use iced_x86::{Instruction, Mnemonic, Register};

const GS_PREFIX: u8 = 0x65;
const IDLE_PREFIX: u8 = 0x2e;
const READ_BASE: u8 = 1;
const WRITE_BASE: u8 = 3;

/// The register that holds the address which an instruction takes relative to GS without naming it.
#[inline]
pub(crate) fn implicit_address(instruction: &Instruction) -> Option<Gpr> {
    use iced_x86::OpKind::{MemorySegEDI, MemorySegESI, MemorySegRDI, MemorySegRSI};
    if instruction.segment_prefix() != Register::GS {
        return None;
    }
    instruction.op_kinds().find_map(|kind| match kind {
        MemorySegRSI | MemorySegESI => Some(Gpr::RSI),
        MemorySegRDI | MemorySegEDI => Some(Gpr::RDI),
        _ => (instruction.mnemonic() == Mnemonic::Xlatb).then_some(Gpr::RBX),
    })
}

#[inline]
pub(crate) fn loads_selector(instruction: &Instruction) -> bool {
    match instruction.mnemonic() {
        Mnemonic::Mov | Mnemonic::Pop => instruction.op0_register() == Register::GS,
        mnemonic => mnemonic == Mnemonic::Lgs,
    }
}

/// The few forms that the templates here do not cover.
#[cold]
pub(crate) fn is_beyond_templates(instruction: &Instruction) -> bool {
    use iced_x86::OpKind::{MemorySegEDI, MemorySegESI};
    if loads_selector(instruction) {
        let is_relative = instruction.segment_prefix() == Register::GS || instruction.is_ip_rel_memory_operand();
        return has_memory_operand(instruction) && is_relative;
    }
    let is_narrow = instruction.op_kinds().any(|kind| matches!(kind, MemorySegESI | MemorySegEDI));
    implicit_address(instruction).is_some() && (is_narrow || instruction.memory_base() == Register::EBX)
}

impl Assembler {
    #[cold]
    pub fn access_guest_gs(&mut self, original: Original) {
        let operand = original.instruction.op0_register();
        let register = Gpr(operand.number() as u8);
        self.mark_original(original);
        if original.instruction.mnemonic() == Mnemonic::Rdgsbase {
            self.slot_operation(operand.is_gpr64(), 0x8b, register, slots::GUEST_GS);
        } else {
            self.store(slots::GUEST_GS, register);
            if operand.is_gpr32() {
                self.store_constant(slots::GUEST_GS + 4, 0);
            }
        }
    }

    /// The selector is really loaded, and the base that comes with it is moved to the slot.
    #[cold]
    pub fn load_selector(&mut self, original: Original) {
        let instruction = original.instruction;
        let named = [
            instruction.op0_register(),
            instruction.op1_register(),
            instruction.memory_base(),
            instruction.memory_index(),
        ];
        let candidates = [Gpr::RAX, Gpr::RCX, Gpr::RDX, Gpr::RBX, Gpr::RSI].into_iter();
        let mut free = candidates.filter(|&candidate| !named.map(gpr).contains(&Some(candidate)));
        let (Some(engines), Some(guests)) = (free.next(), free.next()) else {
            unreachable!("the instruction names at most three registers");
        };
        self.spill(engines);
        self.spill(guests);
        self.gs_base(READ_BASE, engines);
        self.mark_original(original);
        self.bytes(original.bytes);
        self.gs_base(READ_BASE, guests);
        self.gs_base(WRITE_BASE, engines);
        self.store(slots::GUEST_GS, guests);
        self.restore(guests);
        self.restore(engines);
    }

    fn gs_base(&mut self, operation: u8, register: Gpr) {
        self.bytes(&[0xf3, 0x48, 0x0f, 0xae, 0xc0 | operation << 3 | register.0]);
    }

    /// Adds the guest's base to `address` while the instruction runs.
    #[cold]
    pub fn rebase(&mut self, original: Original, address: Gpr) {
        // lea address, [rbp + address + amount]
        let add_rbp = |amount| [0x48, 0x8d, 0x44 | address.0 << 3, address.0 << 3 | Gpr::RBP.0, amount];
        self.spill(Gpr::RBP);
        self.load(Gpr::RBP, slots::GUEST_GS);
        self.bytes(&add_rbp(0));
        if let Some(source) = original.source {
            self.mark(source, Stage::Rebased(address));
        }
        // None of these instructions has that value in its opcode or operands.
        original.bytes.iter().for_each(|&byte| self.bytes(&[if byte == GS_PREFIX { IDLE_PREFIX } else { byte }]));
        // not rbp
        self.bytes(&[0x48, 0xf7, 0xd5]);
        self.bytes(&add_rbp(1));
        self.restore(Gpr::RBP);
    }
}
