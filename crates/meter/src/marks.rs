//! Instructions that do nothing natively, and that abacist's engine answers.

use crate::arch;

/// The tags that Intel SDE's users start and stop a region with.
pub const START_TAG: u32 = 0x111;
pub const STOP_TAG: u32 = 0x222;

/// An SSC mark with a constant tag. The compiler moves no memory access across it. Only x86-64 has marks.
#[macro_export]
macro_rules! mark {
    ($tag:expr) => {
        $crate::arch::mark::<{ $tag }>()
    };
}

/// Under `--markers`, starts counting this thread.
#[macro_export]
macro_rules! start_region {
    () => {
        $crate::mark!($crate::START_TAG)
    };
}

/// Under `--markers`, stops counting this thread.
#[macro_export]
macro_rules! stop_region {
    () => {
        $crate::mark!($crate::STOP_TAG)
    };
}

/// A reading of the engine's count of this thread's instructions.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Instructions(u64);

impl Instructions {
    #[inline(always)]
    pub fn now() -> Self {
        Self(arch::engine_total())
    }

    /// Whether the program runs under abacist's engine.
    pub fn are_counted() -> bool {
        Self::now().0 != 0
    }

    /// The instructions between two readings on one thread, without the readings' own. `None` outside the engine.
    pub fn since(self, earlier: Self) -> Option<u64> {
        (earlier.0 != 0).then(|| self.0.wrapping_sub(earlier.0).saturating_sub(arch::ENGINE_TOTAL_COST))
    }
}
