//! The instructions that would give away the host, which the engine then carries out itself.

use crate::region::Service;
use iced_x86::{Instruction, Mnemonic};

/// How much of the processor the engine stands in for, beyond CPUID.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pretence {
    #[default]
    None,
    /// It is a [model](crate::cpu).
    Model,
}

impl Pretence {
    #[inline]
    pub(crate) fn service_for(self, instruction: &Instruction) -> Option<Service> {
        (self != Self::None && instruction.mnemonic() == Mnemonic::Xgetbv).then_some(Service::Xgetbv)
    }
}
