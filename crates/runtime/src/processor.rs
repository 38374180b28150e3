//! The processor that the guest sees: the host's, or a model.

use crate::os::start::InitialStack;
use abacist_protocol::store::Settings;
use abacist_x86::cpu::{Answer, CpuidFeature, Features, Model, Pose};
use abacist_x86::cpuid;
use abacist_x86::pretence::Pretence;
use linux_raw_sys::auxvec::{AT_HWCAP, AT_HWCAP2};

/// The bit of `AT_HWCAP2`.
pub const FSGSBASE: u64 = 2;

/// Kept in the space, whose lock a fork holds.
#[derive(Clone, Copy)]
pub struct Processor {
    pub pose: Option<Pose>,
    pub pretence: Pretence,
}

impl Processor {
    pub fn new(settings: &Settings) -> Self {
        let pose = Model::numbered(settings.cpu).map(|model| Pose::new(model, Features(settings.host_features)));
        let pretence = match pose {
            None => Pretence::None,
            Some(_) if settings.repeatable != 0 => Pretence::Repeatable,
            Some(_) => Pretence::Model,
        };
        Self { pose, pretence }
    }

    pub fn identify(&self, leaf: u32, subleaf: u32) -> Answer {
        let host = || {
            let answer = core::arch::x86_64::__cpuid_count(leaf, subleaf);
            [answer.eax, answer.ebx, answer.ecx, answer.edx]
        };
        match &self.pose {
            Some(pose) => pose.answer(leaf, subleaf, host),
            None => cpuid::filter(leaf, subleaf, host()),
        }
    }

    /// A model's XCR0. One without XGETBV answers all the same, as any instruction that it lacks runs.
    pub fn components(&self) -> u64 {
        const X87_AND_SSE: u64 = 0b11;
        self.pose.map_or(0, |pose| pose.components()) | X87_AND_SSE
    }

    pub fn describe_in(&self, stack: &mut InitialStack) {
        if let Some(pose) = &self.pose {
            stack.set_auxiliary(AT_HWCAP, self.identify(1, 0)[3].into());
            stack.set_auxiliary(AT_HWCAP2, if pose.has(CpuidFeature::FSGSBASE) { FSGSBASE } else { 0 });
        }
    }
}
