//! The processor's own counter of time, and the instructions that the engine answers.
#![allow(unsafe_code)]

pub use processor::*;

/// The instructions that one [`engine_total`] takes.
pub(crate) const ENGINE_TOTAL_COST: u64 = 3;

#[cfg(target_arch = "x86_64")]
mod processor {
    use std::arch::asm;

    /// The time-stamp counter, which the processor may read before or after the instructions around it.
    #[inline(always)]
    pub fn ticks() -> u64 {
        // SAFETY: every x86-64 processor has the instruction.
        unsafe { std::arch::x86_64::_rdtsc() }
    }

    /// The time-stamp counter, read after all earlier instructions and before all later ones.
    #[inline(always)]
    pub fn fenced_ticks() -> u64 {
        let (low, high): (u64, u64);
        // SAFETY: every x86-64 processor has these, and they change only the two outputs.
        unsafe {
            asm!("lfence", "rdtsc", "lfence", out("rax") low, out("rdx") high, options(nostack, preserves_flags))
        };
        high << 32 | low
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn mark<const TAG: u32>() {
        // SAFETY: the bytes are a prefixed NOP. The compiler reserves rbx, so it is put back.
        unsafe {
            asm!(
                "mov {saved}, rbx",
                "mov ebx, {tag}",
                ".byte 0x64, 0x67, 0x90",
                "mov rbx, {saved}",
                saved = out(reg) _,
                tag = const TAG,
                options(nostack, preserves_flags),
            );
        }
    }

    /// 0 natively. The result leaves rax here, so that the compiler adds no move of its own to a region.
    #[inline(always)]
    pub(crate) fn engine_total() -> u64 {
        let total;
        // SAFETY: the bytes are a NOP, at which the engine sets only rax.
        unsafe {
            asm!(
                "mov eax, 0",
                ".byte 0x0f, 0x1f, 0x80, 0x61, 0x62, 0x61, 0x63",
                "mov {total}, rax",
                total = lateout(reg) total,
                out("rax") _,
                options(nostack, preserves_flags),
            );
        }
        total
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod processor {
    /// `cntvct_el0`, which the processor may read before or after the instructions around it.
    #[cfg(target_arch = "aarch64")]
    #[inline(always)]
    pub fn ticks() -> u64 {
        let ticks;
        // SAFETY: the register is open to user mode, or the kernel emulates the read.
        unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags)) };
        ticks
    }

    /// `cntvct_el0`, read after all earlier instructions and before all later ones.
    #[cfg(target_arch = "aarch64")]
    #[inline(always)]
    pub fn fenced_ticks() -> u64 {
        let ticks;
        // SAFETY: as for `ticks`.
        unsafe {
            std::arch::asm!("isb", "mrs {}, cntvct_el0", "isb", out(reg) ticks, options(nostack, preserves_flags))
        };
        ticks
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn mark<const TAG: u32>() {}

    #[inline(always)]
    pub(crate) fn engine_total() -> u64 {
        0
    }
}
