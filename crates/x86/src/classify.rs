//! What an instruction counts as.

use alloc::{vec, vec::Vec};
use iced_x86::{
    Code, Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, InstructionInfoOptions, Mnemonic,
    OpAccess, OpKind,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits {
    /// A jump, call or return.
    pub branch: bool,
    /// Jcc, JRCXZ or LOOP.
    pub conditional: bool,
    pub load: bool,
    pub store: bool,
}

/// Remembers each instruction form's traits, which cost more to work out than the decoding does.
pub struct Classifier {
    factory: InstructionInfoFactory,
    forms: Vec<[Option<Traits>; 2]>,
}

impl Default for Classifier {
    fn default() -> Self {
        Self { factory: InstructionInfoFactory::new(), forms: vec![[None; 2]; Code::values().len()] }
    }
}

impl Classifier {
    pub fn traits(&mut self, instruction: &Instruction) -> Traits {
        let form = &mut self.forms[instruction.code() as usize][usize::from(has_memory_operand(instruction))];
        *form.get_or_insert_with(|| work_out(&mut self.factory, instruction))
    }

    /// Each instruction of `code` as its length and traits; `None`, and the end, where bytes are no instruction.
    pub fn instructions<'a>(&'a mut self, code: &'a [u8]) -> impl Iterator<Item = Option<(usize, Traits)>> + 'a {
        let mut decoder = Decoder::new(64, code, DecoderOptions::NONE);
        let mut instruction = Instruction::default();
        core::iter::from_fn(move || {
            if !decoder.can_decode() || (decoder.position() > 0 && instruction.is_invalid()) {
                return None;
            }
            decoder.decode_out(&mut instruction);
            Some((!instruction.is_invalid()).then(|| (instruction.len(), self.traits(&instruction))))
        })
    }
}

pub fn first_instruction(code: &[u8]) -> Option<&[u8]> {
    let instruction = Decoder::new(64, code, DecoderOptions::NONE).decode();
    (!instruction.is_invalid()).then(|| &code[..instruction.len()])
}

#[inline]
pub(crate) fn has_memory_operand(instruction: &Instruction) -> bool {
    // Operands that an instruction lacks read as registers.
    [instruction.op0_kind(), instruction.op1_kind(), instruction.op2_kind(), instruction.op3_kind()]
        .contains(&OpKind::Memory)
}

fn work_out(factory: &mut InstructionInfoFactory, instruction: &Instruction) -> Traits {
    use OpAccess::{CondRead, CondWrite, Read, ReadCondWrite, ReadWrite, Write};
    let flow = instruction.flow_control();
    let enters_kernel = matches!(instruction.mnemonic(), Mnemonic::Syscall | Mnemonic::Sysenter);
    let mut traits = Traits {
        branch: !enters_kernel
            && !matches!(
                flow,
                FlowControl::Next | FlowControl::Interrupt | FlowControl::Exception | FlowControl::XbeginXabortXend
            ),
        conditional: flow == FlowControl::ConditionalBranch,
        ..Traits::default()
    };
    for memory in factory.info_options(instruction, InstructionInfoOptions::NO_REGISTER_USAGE).used_memory() {
        traits.load |= matches!(memory.access(), Read | CondRead | ReadWrite | ReadCondWrite);
        traits.store |= matches!(memory.access(), Write | CondWrite | ReadWrite | ReadCondWrite);
    }
    traits
}
