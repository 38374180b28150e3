//! The way from translated code into the engine and back.
//!
//! Entering saves the guest's state as a [`Context`] at the top of the thread's engine stack and calls
//! [`dispatch::entered`]. When that returns, the context is restored and control goes to [`Slots::resume`].

use super::label;
use crate::dispatch;
use crate::thread::Thread;
use abacist_protocol::CacheAddress;
use abacist_x86::slots::{self, Gpr, Slots};
use core::arch::{asm, global_asm};
use core::mem::offset_of;
use core::ops::{Index, IndexMut};

pub const TRAP_FLAG: u64 = 1 << 8;
pub const DIRECTION_FLAG: u64 = 1 << 10;
pub const ALIGNMENT_FLAG: u64 = 1 << 18;

/// See [`abacist_x86::slots`].
pub(super) static ANCHOR: u8 = 0;

/// Baseline code touches only xmm0 to xmm15, and leaves their upper parts alone. A build for a newer processor
/// may touch any vector register.
pub(super) const FULL_STATE: bool = cfg!(target_feature = "avx");
const VECTOR_BYTES: usize = if FULL_STATE { 2752 } else { 256 };
/// SSE, AVX and AVX-512.
pub(super) const XSAVE_COMPONENTS: u32 = 0xe6;

#[derive(Clone)]
#[repr(C, align(64))]
pub struct Context {
    vectors: [u8; VECTOR_BYTES],
    registers: [u64; 16],
    pub flags: u64,
    padding: [u64; 7],
}

impl Context {
    /// The state of a new program.
    pub fn initial() -> Self {
        let mut vectors = [0; VECTOR_BYTES];
        if FULL_STATE {
            // MXCSR, with all exceptions masked.
            vectors[24..26].copy_from_slice(&0x1f80u16.to_le_bytes());
        }
        Self { vectors, registers: [0; 16], flags: 0x202, padding: [0; 7] }
    }

    /// One of the first 16.
    pub(super) fn xmm(&self, number: usize) -> [u64; 2] {
        let first = if FULL_STATE { 160 } else { 0 };
        bytemuck::pod_read_unaligned(&self.vectors[first + 16 * number..][..16])
    }
}

impl Index<Gpr> for Context {
    type Output = u64;
    fn index(&self, register: Gpr) -> &u64 {
        &self.registers[usize::from(register.0)]
    }
}

impl IndexMut<Gpr> for Context {
    fn index_mut(&mut self, register: Gpr) -> &mut u64 {
        &mut self.registers[usize::from(register.0)]
    }
}

global_asm!(
    ".globl abacist_enter, abacist_begin, abacist_deliver",
    ".hidden abacist_enter, abacist_begin, abacist_deliver",
    ".p2align 4",
    "abacist_enter:",
    "    mov gs:[rip + {anchor} + {RSP}], rsp",
    "    mov rsp, gs:[rip + {anchor} + {ADDRESS}]",
    "    lea rsp, [rsp - 56]",
    "    pushfq",
    ".irp register, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp",
    "    push \\register",
    ".endr",
    "    push qword ptr gs:[rip + {anchor} + {RSP}]",
    ".irp register, rbx, rdx, rcx, rax",
    "    push \\register",
    ".endr",
    // A trap flag here is a debugger's, not the guest's.
    "    and qword ptr [rsp + 128], ~{TRAP_FLAG}",
    "    test dword ptr [rsp + 128], {UNUSUAL_FLAGS}",
    "    jz 1f",
    "    pushfq",
    "    and dword ptr [rsp], ~{UNUSUAL_FLAGS}",
    "    popfq",
    "1:  sub rsp, {VECTOR_BYTES}",
    ".if {FULL_STATE}",
    "    mov eax, {XSAVE_COMPONENTS}",
    "    xor edx, edx",
    "    xsave64 [rsp]",
    ".else",
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
    "    movaps [rsp + 16 * \\n], xmm\\n",
    ".endr",
    ".endif",
    "    mov rdi, rsp",
    "    call {entered}",
    "2:",
    ".if {FULL_STATE}",
    "    mov eax, {XSAVE_COMPONENTS}",
    "    xor edx, edx",
    "    xrstor64 [rsp]",
    ".else",
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
    "    movaps xmm\\n, [rsp + 16 * \\n]",
    ".endr",
    ".endif",
    "    add rsp, {VECTOR_BYTES}",
    ".irp register, rax, rcx, rdx, rbx",
    "    pop \\register",
    ".endr",
    "    pop qword ptr gs:[rip + {anchor} + {RSP}]",
    ".irp register, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15",
    "    pop \\register",
    ".endr",
    "    popfq",
    "    mov rsp, gs:[rip + {anchor} + {RSP}]",
    "    jmp qword ptr gs:[rip + {anchor} + {RESUME}]",
    // A new thread arrives with its stack pointer at its context, just below its `Thread`.
    "abacist_begin:",
    "    lea rax, [rsp + {CONTEXT_BYTES}]",
    "    lea rcx, [rip + {anchor}]",
    "    sub rax, rcx",
    "    wrgsbase rax",
    "    mov rdi, rsp",
    "    call {began}",
    "    jmp 2b",
    "abacist_deliver:",
    "    ud2",
    anchor = sym ANCHOR,
    entered = sym entered,
    began = sym began,
    RSP = const slots::spill(Gpr::RSP),
    ADDRESS = const offset_of!(Slots, engine),
    RESUME = const offset_of!(Slots, resume),
    TRAP_FLAG = const TRAP_FLAG,
    UNUSUAL_FLAGS = const DIRECTION_FLAG | ALIGNMENT_FLAG,
    FULL_STATE = const FULL_STATE as u8,
    VECTOR_BYTES = const VECTOR_BYTES,
    CONTEXT_BYTES = const size_of::<Context>(),
    XSAVE_COMPONENTS = const XSAVE_COMPONENTS,
);

extern "C" fn entered(context: &mut Context) {
    dispatch::entered(super::thread_block::current(), context);
}

extern "C" fn began(context: &mut Context) {
    dispatch::began(super::thread_block::current(), context);
}

pub fn anchor() -> CacheAddress {
    CacheAddress(&raw const ANCHOR as u64)
}

/// Where to jump, with the guest's registers and the exit slot set, to enter the engine.
pub fn enter() -> CacheAddress {
    CacheAddress(label!(abacist_enter))
}

/// Resuming here raises SIGILL, which gives the signal handler a frame of the guest's whole state.
pub fn deliver() -> CacheAddress {
    CacheAddress(label!(abacist_deliver))
}

/// Makes the process's first thread run as `thread`.
pub fn begin(thread: &'static Thread) -> ! {
    // SAFETY: the block holds a context at that address, and the stack that is left is not used again.
    unsafe { asm!("mov rsp, {}", "jmp abacist_begin", in(reg) thread.block.initial_stack_pointer(), options(noreturn)) }
}
