//! Copies an instruction so that its operands mean in the cache what they meant at home. Only those that are
//! relative to RIP or to GS need a change.

use crate::assembler::Assembler;
use crate::classify::has_memory_operand;
use crate::segment;
use crate::slots::{self, Gpr};
use crate::state_map::Stage;
use iced_x86::{Code, Decoder, DecoderOptions, Encoder, Instruction, Mnemonic, OpKind, Register};

/// The general register of which `register` is a part.
#[inline]
pub(crate) fn gpr(register: Register) -> Option<Gpr> {
    register.is_gpr().then(|| Gpr(register.full_register().number() as u8))
}

/// An instruction with what it was decoded from.
#[derive(Clone, Copy)]
pub(crate) struct Original<'a> {
    pub instruction: &'a Instruction,
    pub bytes: &'a [u8],
    /// Where the displacement of a RIP-relative operand lies in `bytes`.
    pub displacement: usize,
    /// Its offset in the region's source, or `None` if the guest's state is not whole before it.
    pub source: Option<u16>,
}

impl Assembler {
    #[inline]
    pub fn copy(&mut self, original: Original) {
        let instruction = original.instruction;
        if let Some(address) = segment::implicit_address(instruction) {
            self.rebase(original, address);
        } else if segment::loads_selector(instruction) {
            self.load_selector(original);
        } else if instruction.segment_prefix() == Register::GS
            && has_memory_operand(instruction)
            && instruction.mnemonic() != Mnemonic::Lea
        {
            self.through_borrowed_register(original);
        } else if instruction.is_ip_rel_memory_operand() {
            self.relocate(original);
        } else if matches!(instruction.mnemonic(), Mnemonic::Rdgsbase | Mnemonic::Wrgsbase) {
            self.access_guest_gs(original);
        } else {
            self.verbatim(original);
        }
    }

    #[inline]
    fn verbatim(&mut self, original: Original) {
        if let Some(source) = original.source {
            self.mark_copy(source, original.bytes.len() as u16);
        }
        self.bytes(original.bytes);
    }

    pub fn mark_original(&mut self, original: Original) {
        if let Some(source) = original.source {
            self.mark(source, Stage::Before);
        }
    }

    fn relocate(&mut self, original: Original) {
        let Original { instruction, bytes, displacement, .. } = original;
        let target = instruction.ip_rel_memory_address();
        let distance = target.wrapping_sub(self.here().0 + bytes.len() as u64);
        if i32::try_from(distance as i64).is_ok() || instruction.memory_base() == Register::EIP {
            let site = usize::from(self.position()) + displacement;
            self.verbatim(original);
            self.region.code[site..][..4].copy_from_slice(&(distance as u32).to_le_bytes());
        } else if let (Code::Lea_r64_m, Some(register)) = (instruction.code(), gpr(instruction.op0_register())) {
            self.mark_original(original);
            self.set(register, target);
        } else if i32::try_from(target as i64).is_ok() && bytes.len() < 15 && !extends_index(bytes) {
            // The ModRM byte now calls for a SIB byte, which names neither base nor index.
            self.mark_original(original);
            self.bytes(&bytes[..displacement - 1]);
            self.with_u32(&[bytes[displacement - 1] - 1, 0x25], target as u32);
            self.bytes(&bytes[displacement + 4..]);
        } else {
            self.through_borrowed_register(original);
        }
    }

    /// Works the address out in a register that the instruction does not name.
    #[cold]
    fn through_borrowed_register(&mut self, original: Original) {
        let mut instruction = *original.instruction;
        let named = |candidate| (0..4).any(|operand| gpr(instruction.op_register(operand)) == Some(candidate));
        // Only CMPXCHG8B and CMPXCHG16B use one of these unnamed, and they name none, so rbx is not reached.
        let mut free = [Gpr::RSI, Gpr::RDI, Gpr::RBP, Gpr::RBX].into_iter().filter(|&candidate| !named(candidate));
        let (Some(address), Some(segment)) = (free.next(), free.next()) else {
            unreachable!("an instruction with a memory operand names at most two registers");
        };

        self.spill(address);
        let vector_index =
            instruction.is_vsib().then(|| (instruction.memory_index(), instruction.memory_index_scale()));
        if vector_index.is_some() {
            instruction.set_memory_index(Register::None);
            instruction.set_memory_index_scale(1);
        }
        let absolute = instruction.memory_base() == Register::None && instruction.memory_index() == Register::None;
        if absolute || instruction.is_ip_rel_memory_operand() {
            self.set(address, instruction.memory_displacement64());
        } else {
            self.encode(&address_of(&instruction, address.whole()));
        }
        if instruction.segment_prefix() == Register::GS {
            instruction.set_segment_prefix(Register::None);
            self.spill(segment);
            self.load(segment, slots::GUEST_GS);
            // lea address, [segment + address + 0]
            self.bytes(&[0x48, 0x8d, 0x44 | address.0 << 3, address.0 << 3 | segment.0, 0]);
            self.restore(segment);
        }

        let (index, scale) = vector_index.unwrap_or((Register::None, 1));
        instruction.set_code(with_modrm(instruction.code()));
        instruction.set_memory_base(address.whole());
        instruction.set_memory_index(index);
        instruction.set_memory_index_scale(scale);
        instruction.set_memory_displacement64(0);
        instruction.set_memory_displ_size(0);
        self.mark_original(original);
        self.encode(&instruction);
        self.restore(address);
    }

    pub fn encode(&mut self, instruction: &Instruction) {
        let mut encoder = Encoder::new(64);
        encoder.encode(instruction, 0).expect("a decoded instruction encodes with a simpler address");
        self.bytes(&encoder.take_buffer());
    }

    /// Loads the memory operand of an indirect jump or call into rcx.
    pub fn load_branch_target(&mut self, branch: Original) {
        let prefixes = branch.bytes.iter().position(|&byte| byte == 0xff).unwrap_or_default();
        let (head, operand) = (&branch.bytes[..prefixes], &branch.bytes[prefixes + 1..]);
        let mut load = [0; 16];
        let mut len = 0;
        let mut append = |bytes: &[u8]| {
            load[len..][..bytes.len()].copy_from_slice(bytes);
            len += bytes.len();
        };
        match branch.instruction.segment_prefix() {
            Register::FS => append(&[0x64]),
            Register::GS => append(&[0x65]),
            _ => {}
        }
        if head.contains(&0x67) {
            append(&[0x67]);
        }
        let extensions = head.last().filter(|&&byte| is_rex(byte)).map_or(0, |rex| rex & 3);
        append(&[0x48 | extensions, 0x8b, operand[0] & 0xc7 | Gpr::RCX.0 << 3]);
        append(&operand[1..]);

        let (bytes, ip) = (&load[..len], branch.instruction.next_ip().wrapping_sub(len as u64));
        let instruction = &Decoder::with_ip(64, bytes, ip, DecoderOptions::NONE).decode();
        self.copy(Original { instruction, bytes, displacement: len.saturating_sub(4), source: branch.source });
        // The load is no copy of the branch, so the state map must not continue from it.
        if let Some(point) = self.region.points.last_mut() {
            point.run = 0;
        }
    }
}

/// The LEA of an instruction's memory operand.
fn address_of(instruction: &Instruction, destination: Register) -> Instruction {
    let mut lea = Instruction::default();
    lea.set_code(Code::Lea_r64_m);
    lea.set_op0_register(destination);
    lea.set_op1_kind(OpKind::Memory);
    lea.set_memory_base(instruction.memory_base());
    lea.set_memory_index(instruction.memory_index());
    lea.set_memory_index_scale(instruction.memory_index_scale());
    lea.set_memory_displacement64(instruction.memory_displacement64());
    lea.set_memory_displ_size(instruction.memory_displ_size());
    lea
}

/// The form of a move to or from an absolute address that can take a register instead.
fn with_modrm(code: Code) -> Code {
    match code {
        Code::Mov_AL_moffs8 => Code::Mov_r8_rm8,
        Code::Mov_AX_moffs16 => Code::Mov_r16_rm16,
        Code::Mov_EAX_moffs32 => Code::Mov_r32_rm32,
        Code::Mov_RAX_moffs64 => Code::Mov_r64_rm64,
        Code::Mov_moffs8_AL => Code::Mov_rm8_r8,
        Code::Mov_moffs16_AX => Code::Mov_rm16_r16,
        Code::Mov_moffs32_EAX => Code::Mov_rm32_r32,
        Code::Mov_moffs64_RAX => Code::Mov_rm64_r64,
        other => other,
    }
}

fn is_rex(byte: u8) -> bool {
    byte & 0xf0 == 0x40
}

/// Whether the X bit is set, which RIP-relative operands ignore but a SIB byte would not.
fn extends_index(instruction: &[u8]) -> bool {
    let is_legacy = |byte| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3);
    let prefixes = instruction.iter().take_while(|&&byte| is_legacy(byte) || is_rex(byte)).count();
    match instruction[prefixes..] {
        // VEX, EVEX and XOP hold it inverted. After POP's 8F the same bit is clear, which only costs speed.
        [0xc4 | 0x62 | 0x8f, payload, ..] => payload & 0x40 == 0,
        _ => instruction[..prefixes].last().is_some_and(|&byte| is_rex(byte) && byte & 2 != 0),
    }
}
