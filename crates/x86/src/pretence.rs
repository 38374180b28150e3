//! The instructions that would give away the host or the moment, which the engine then carries out itself.

use crate::operands::gpr;
use crate::region::Service;
use crate::slots::Gpr;
use abacist_protocol::store::Source;
use iced_x86::{Code, Decoder, DecoderOptions, Instruction};

/// How much of the processor the engine stands in for, beyond CPUID.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pretence {
    #[default]
    None,
    /// It is a [model](crate::cpu).
    Model,
    /// It is a model, and every [`Reading`] is the same in each run.
    Repeatable,
}

/// An instruction whose result differs from run to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// RDTSC.
    Counter,
    /// RDTSCP.
    CounterAndProcessor,
    /// RDPID.
    Processor(Gpr),
    /// RDRAND or RDSEED, of so many bits.
    Random16(Gpr),
    Random32(Gpr),
    Random64(Gpr),
}

impl Pretence {
    #[inline]
    pub(crate) fn service_for(self, instruction: &Instruction) -> Option<Service> {
        match self {
            Self::None => None,
            _ if instruction.code() == Code::Xgetbv => Some(Service::Xgetbv),
            Self::Model => None,
            Self::Repeatable => Reading::of(instruction).map(Service::Read),
        }
    }
}

impl Reading {
    fn of(instruction: &Instruction) -> Option<Self> {
        let destination = || gpr(instruction.op0_register());
        Some(match instruction.code() {
            Code::Rdtsc => Self::Counter,
            Code::Rdtscp => Self::CounterAndProcessor,
            Code::Rdpid_r64 => Self::Processor(destination()?),
            Code::Rdrand_r16 | Code::Rdseed_r16 => Self::Random16(destination()?),
            Code::Rdrand_r32 | Code::Rdseed_r32 => Self::Random32(destination()?),
            Code::Rdrand_r64 | Code::Rdseed_r64 => Self::Random64(destination()?),
            _ => return None,
        })
    }
}

/// What the readings in `code` depend on.
pub fn sources(code: &[u8]) -> impl Iterator<Item = Source> {
    let readings = Decoder::new(64, code, DecoderOptions::NONE).into_iter().filter_map(|read| Reading::of(&read));
    readings.map(|reading| match reading {
        Reading::Counter | Reading::CounterAndProcessor => Source::Clock,
        Reading::Processor(_) => Source::Processors,
        _ => Source::Random,
    })
}
