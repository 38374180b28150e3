//! Reads the guest's registers that a [`Context`] does not hold. The engine's own code leaves them alone, unless it
//! was built for a newer processor, and then they are put back first.

use super::switch::{Context, FULL_STATE, XSAVE_COMPONENTS};
use abacist_x86::effects::Register;
use core::arch::{asm, global_asm};

global_asm!(
    ".globl abacist_store_register",
    ".hidden abacist_store_register",
    "abacist_store_register:",
    ".if {FULL_STATE}",
    "    mov rcx, rdx",
    "    mov eax, {XSAVE_COMPONENTS}",
    "    xor edx, edx",
    "    xrstor64 [rcx]",
    ".endif",
    "    lea rax, [rip + 2f]",
    "    lea rax, [rax + 8 * rsi]",
    "    jmp rax",
    "    .balign 8",
    "2:",
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
    "    vmovdqu [rdi], ymm\\n",
    "    ret",
    "    .balign 8",
    ".endr",
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31",
    "    vmovdqu64 [rdi], zmm\\n",
    "    ret",
    "    .balign 8",
    ".endr",
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
    "    kmovq [rdi], k\\n",
    "    ret",
    "    .balign 8",
    ".endr",
    FULL_STATE = const FULL_STATE as u8,
    XSAVE_COMPONENTS = const XSAVE_COMPONENTS,
);

unsafe extern "C" {
    fn abacist_store_register(to: &mut [u64; 8], entry: usize, context: &Context);
}

const FIRST_ZMM: usize = 16;
const FIRST_MASK: usize = FIRST_ZMM + 32;
/// The bits of XCR0 without which the wider registers do not exist.
pub const YMM_STATE: u64 = 1 << 2;
pub const ZMM_STATE: u64 = 1 << 6;

/// XCR0, or 0 where there is none.
pub fn enabled_state() -> u64 {
    use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
    const OSXSAVE: u32 = 1 << 27;
    const UNKNOWN: u64 = u64::MAX;
    static STATE: AtomicU64 = AtomicU64::new(UNKNOWN);
    if STATE.load(Relaxed) == UNKNOWN {
        let mut low = 0u32;
        if core::arch::x86_64::__cpuid(1).ecx & OSXSAVE != 0 {
            // SAFETY: the processor has just said that it has the instruction, which only reads.
            unsafe { asm!("xgetbv", in("ecx") 0, out("eax") low, out("edx") _, options(nostack, nomem)) };
        }
        STATE.store(low.into(), Relaxed);
    }
    STATE.load(Relaxed)
}

/// A vector, mask or MMX register, in the first of the words. Zero if the processor lacks it.
pub fn vector(context: &Context, register: Register) -> [u64; 8] {
    let (mut value, number) = ([0; 8], register.number());
    let stored = match number {
        _ if register.is_mm() => return X87::read().mmx(number),
        _ if register.is_k() => Some((FIRST_MASK, ZMM_STATE)),
        0..16 if register.is_xmm() => None,
        0..16 if register.is_ymm() => Some((0, YMM_STATE)),
        _ => Some((FIRST_ZMM, ZMM_STATE)),
    };
    if let Some((first, _)) = stored.filter(|(_, state)| enabled_state() & state != 0) {
        // SAFETY: the table has that entry, which stores at most 64 bytes, from a register that exists.
        unsafe { abacist_store_register(&mut value, first + number, context) };
    }
    if number < 16 && !register.is_k() {
        value[..2].copy_from_slice(&context.xmm(number));
    }
    value
}

/// What FXSAVE writes.
#[repr(C, align(16))]
pub struct X87([u64; 64]);

impl X87 {
    pub fn read() -> Self {
        let mut state = Self([0; 64]);
        // SAFETY: it writes within these aligned 512 bytes.
        unsafe { asm!("fxsave64 [{}]", in(reg) &raw mut state, options(nostack)) };
        state
    }

    fn top(&self) -> usize {
        (self.0[0] >> 27) as usize % 8
    }

    /// `None` if st(`depth`) is empty.
    pub fn stack(&self, depth: usize) -> Option<[u64; 2]> {
        let is_valid = self.0[0] >> 32 & 1 << ((self.top() + depth) % 8) != 0;
        is_valid.then(|| [self.0[4 + 2 * depth], self.0[5 + 2 * depth] & 0xffff])
    }

    fn mmx(&self, number: usize) -> [u64; 8] {
        [self.0[4 + 2 * ((number + 8 - self.top()) % 8)], 0, 0, 0, 0, 0, 0, 0]
    }
}

pub fn fs_base() -> u64 {
    let base;
    // SAFETY: the engine starts only where the instruction exists, and it only reads.
    unsafe { asm!("rdfsbase {}", out(reg) base, options(nostack, nomem)) };
    base
}
