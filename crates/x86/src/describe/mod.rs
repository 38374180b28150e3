//! What an instruction is and does, for the instruction mix. The engine must not call this.

mod arithmetic;
mod category;
pub mod extension;
#[cfg(test)]
mod tests;

pub use arithmetic::{Flops, Precision};

use crate::addresses::{Access, Finder, Shape};
use crate::tally;
use crate::xed::{self, Form};
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use iced_x86::{Code, Decoder, DecoderOptions, EncodingKind, FlowControl, Instruction};

/// Instructions with the same key have the same [`Description`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(Code, char, bool, bool);

impl Key {
    #[inline]
    pub fn of(instruction: &Instruction) -> Self {
        Self(instruction.code(), xed::variant(instruction), instruction.is_broadcast(), instruction.has_op_mask())
    }
}

#[derive(Clone, Debug)]
pub struct Description {
    pub mnemonic: String,
    pub category: &'static str,
    pub extension: String,
    pub width: Width,
    pub form: Form,
    pub encoding: EncodingKind,
    pub ends_block: bool,
    /// Of a vector instruction; else 1.
    pub lanes: u32,
    pub varies: Option<Variation>,
    pub flops: Option<Flops>,
    /// The size of each access in bytes.
    pub reads: Vec<u32>,
    pub writes: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    /// It uses no vector register.
    None,
    Scalar,
    Bits(u32),
}

/// How the work of one execution depends on its [tally](crate::tally).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variation {
    /// Each iteration makes the accesses.
    Repeated,
    /// Each active lane makes the accesses.
    Scattered,
    /// Each active lane takes its part of the access.
    MaskedAccess,
    /// Only active lanes compute, but memory is accessed whole.
    Masked,
}

impl Description {
    pub fn of(instruction: &Instruction) -> Self {
        let (form, mnemonic) = (Form::of(instruction), mnemonic(instruction));
        let width = width(instruction, &form);
        let lanes = if matches!(width, Width::Bits(_)) { tally::lanes(instruction) } else { 1 };
        let flops = arithmetic::flops(&mnemonic);
        let accesses: Vec<Access> = Finder::default().accesses(instruction).collect();
        Self {
            category: category::category(instruction, &mnemonic, &form, width, flops),
            extension: extension::name_of(instruction),
            encoding: instruction.encoding(),
            ends_block: instruction.flow_control() != FlowControl::Next || instruction.is_invalid(),
            varies: variation(instruction, &accesses),
            mnemonic,
            width,
            form,
            lanes,
            flops,
            reads: accesses.iter().filter(|access| access.reads).map(size).collect(),
            writes: accesses.iter().filter(|access| access.writes).map(size).collect(),
        }
    }

    /// Whether it is one of the bytes that no instruction was recorded for.
    pub fn is_unknown(&self) -> bool {
        self.mnemonic == UNKNOWN
    }

    pub fn is_masked(&self) -> bool {
        self.varies.is_some_and(|variation| variation != Variation::Repeated)
    }

    /// The lanes that were active in so many executions. Each of these three is `None` if it needs a missing tally.
    pub fn active_lanes(&self, executions: u64, tally: Option<u64>) -> Option<u64> {
        if self.is_masked() { tally } else { executions.checked_mul(self.lanes.into()) }
    }

    /// How often each of its accesses was made.
    pub fn accesses(&self, executions: u64, tally: Option<u64>) -> Option<u64> {
        if matches!(self.varies, Some(Variation::Repeated | Variation::Scattered)) { tally } else { Some(executions) }
    }

    /// What one of its accesses moved.
    pub fn bytes(&self, size: u32, executions: u64, tally: Option<u64>) -> Option<u64> {
        let (times, each) = match self.varies {
            Some(Variation::MaskedAccess) => (tally, size / self.lanes),
            _ => (self.accesses(executions, tally), size),
        };
        times?.checked_mul(each.into())
    }
}

const UNKNOWN: &str = "unknown";

/// The instruction at the start of `code`, which may be an invalid one.
#[inline]
pub fn decode(code: &[u8], address: u64) -> Instruction {
    Decoder::with_ip(64, code, address, DecoderOptions::NONE).decode()
}

/// In lower case, and without prefixes.
pub fn mnemonic(instruction: &Instruction) -> String {
    if instruction.is_invalid() { UNKNOWN.into() } else { format!("{:?}", instruction.mnemonic()).to_ascii_lowercase() }
}

fn width(instruction: &Instruction, form: &Form) -> Width {
    let registers = (0..instruction.op_count()).map(|operand| instruction.op_register(operand));
    let vectors = registers.chain([instruction.memory_index()]).filter(|at| at.is_vector_register() || at.is_mm());
    let widest = vectors.map(|register| register.size()).max();
    if form.is_scalar() {
        Width::Scalar
    } else if widest.is_some() || instruction.encoding() == EncodingKind::EVEX {
        Width::Bits(8 * widest.unwrap_or(0).max(tally::whole_operand(instruction).size()) as u32)
    } else {
        Width::None
    }
}

fn variation(instruction: &Instruction, accesses: &[Access]) -> Option<Variation> {
    match accesses.first().map(|access| access.shape) {
        Some(Shape::Repeated) => Some(Variation::Repeated),
        Some(Shape::Scattered { .. }) => Some(Variation::Scattered),
        Some(Shape::Masked { .. } | Shape::Packed { .. }) => Some(Variation::MaskedAccess),
        _ => instruction.has_op_mask().then_some(Variation::Masked),
    }
}

fn size(access: &Access) -> u32 {
    match access.shape {
        Shape::Masked { lanes, .. } | Shape::Packed { lanes, .. } => u32::from(access.bytes) * u32::from(lanes),
        _ => access.bytes.into(),
    }
}
