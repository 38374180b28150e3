//! The orders in which the kernel lists registers, as DWARF numbers.

/// For a register that unwinding has no use for.
#[cfg(target_arch = "x86_64")]
const NONE: u16 = u16::MAX;

#[cfg(target_arch = "x86_64")]
pub const PERF_MASK: u64 = 0xff_01ff;
#[cfg(target_arch = "x86_64")]
pub const PERF_ORDER: [u16; 17] = [0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15];
#[cfg(target_arch = "x86_64")]
pub const PTRACE_ORDER: [u16; 20] = [15, 14, 13, 12, 6, 3, 11, 10, 9, 8, 0, 2, 1, 4, 5, NONE, 16, NONE, NONE, 7];

#[cfg(target_arch = "aarch64")]
pub const PERF_MASK: u64 = (1 << 33) - 1;
#[cfg(target_arch = "aarch64")]
pub const PERF_ORDER: std::ops::Range<u16> = 0..33;
#[cfg(target_arch = "aarch64")]
pub const PTRACE_ORDER: std::ops::Range<u16> = 0..33;

/// The whole of `NT_PRSTATUS`.
pub type TracedRegisters = [u64; if cfg!(target_arch = "x86_64") { 27 } else { 34 }];
