//! The one place where the guest's system calls are made.
//!
//! A signal that reaches the engine waits there for the guest, so the gate refuses to start a call while one is
//! waiting: the call might block for good. A signal between that test and the call, or one that makes the kernel
//! restart the call, has the same effect, by way of [`divert`].

use super::label;
use super::signal::Frame;
use super::switch::ANCHOR;
use super::sys::{Errno, address_of, raw};
use crate::thread::Thread;
use core::arch::{asm, global_asm};
use core::mem::offset_of;
use linux_raw_sys::general as k;

global_asm!(
    ".macro gate name, instruction",
    ".globl \\name\\()_test, \\name\\()_done",
    ".hidden \\name\\()_test, \\name\\()_done",
    "\\name\\()_test:",
    "    cmp byte ptr gs:[rip + {anchor} + {ATTENTION}], 0",
    "    jne abacist_gate_refused",
    "    \\instruction",
    "\\name\\()_done:",
    "    mov edx, 1",
    "    jmp 1f",
    ".endm",
    ".globl abacist_gate, abacist_gate_refused",
    ".hidden abacist_gate, abacist_gate_refused",
    // rdi: the number, rsi: the arguments, rdx: a stack pointer for the call or 0, rcx: whether to use `int 0x80`.
    "abacist_gate:",
    "    push rbx",
    "    push rbp",
    "    push r12",
    "    mov r12, rsp",
    "    test rdx, rdx",
    "    cmovnz rsp, rdx",
    "    mov rax, rdi",
    "    mov r11, rsi",
    "    test ecx, ecx",
    "    jnz 2f",
    "    mov rdi, [r11]",
    "    mov rsi, [r11 + 8]",
    "    mov rdx, [r11 + 16]",
    "    mov r10, [r11 + 24]",
    "    mov r8, [r11 + 32]",
    "    mov r9, [r11 + 40]",
    "    gate abacist_gate, syscall",
    "2:  mov rbx, [r11]",
    "    mov rcx, [r11 + 8]",
    "    mov rdx, [r11 + 16]",
    "    mov rsi, [r11 + 24]",
    "    mov rdi, [r11 + 32]",
    "    mov rbp, [r11 + 40]",
    "    gate abacist_legacy_gate, \"int 0x80\"",
    "abacist_gate_refused:",
    "    xor edx, edx",
    "1:  mov rsp, r12",
    "    pop r12",
    "    pop rbp",
    "    pop rbx",
    "    ret",
    anchor = sym ANCHOR,
    ATTENTION = const offset_of!(Thread, signals.attention),
);

#[repr(C)]
struct Passed {
    result: u64,
    started: u64,
}

unsafe extern "C" {
    fn abacist_gate(number: u64, arguments: &[u64; 6], stack: u64, legacy: u32) -> Passed;
}

fn through(number: u64, arguments: &[u64; 6], stack: u64, legacy: bool) -> Option<u64> {
    // SAFETY: the call does what the guest asked for. Its callers have taken out all that would harm the engine,
    // and any pointer that they put in leads to a live value of the right size.
    let passed = unsafe { abacist_gate(number, arguments, stack, legacy.into()) };
    (passed.started != 0).then_some(passed.result)
}

/// The raw result, or `None` if the call was not started because a signal is waiting.
pub fn pass(number: u64, arguments: &[u64; 6]) -> Option<u64> {
    through(number, arguments, 0, false)
}

/// Makes a call even if a signal is waiting.
pub fn insist(number: u32, arguments: [u64; 6]) -> Result<u64, Errno> {
    raw(number, arguments)
}

/// Like [`pass`], through `int 0x80`.
pub fn pass_legacy(number: u64, arguments: &[u64; 6]) -> Option<u64> {
    through(number, arguments, 0, true)
}

/// Loads the registers and signal mask of `frame` in one step. Returns only if a signal is waiting.
pub fn sigreturn(frame: &Frame) {
    through(k::__NR_rt_sigreturn.into(), &[0; 6], address_of(frame), false);
}

/// Makes a `clone` or `clone3` whose arguments give the child the initial stack pointer of a new thread block.
/// All signals must be blocked, since the child starts with its parent's GS.
pub fn spawn(number: u64, arguments: &[u64; 6]) -> u64 {
    let result;
    // SAFETY: the child leaves at once, on its own stack, so for the caller this is an ordinary system call.
    unsafe {
        asm!(
            "syscall", "test rax, rax", "jz abacist_begin", inlateout("rax") number => result,
            in("rdi") arguments[0], in("rsi") arguments[1], in("rdx") arguments[2],
            in("r10") arguments[3], in("r8") arguments[4], lateout("rcx") _, lateout("r11") _, options(nostack),
        );
    }
    result
}

/// If the signal of `frame` came just before a call, or rewound one, makes the gate refuse it.
pub fn divert(frame: &mut Frame) {
    let gates = [
        label!(abacist_gate_test)..label!(abacist_gate_done),
        label!(abacist_legacy_gate_test)..label!(abacist_legacy_gate_done),
    ];
    if gates.iter().any(|gate| gate.contains(&frame.rip)) {
        refuse(frame);
    }
}

/// Makes the call that `frame` is about to make, or has just made, count as not started.
pub fn refuse(frame: &mut Frame) {
    frame.rip = label!(abacist_gate_refused);
}

/// Whether the signal of `frame` came as a call returned.
pub fn has_just_returned(frame: &Frame) -> bool {
    [label!(abacist_gate_done), label!(abacist_legacy_gate_done)].contains(&frame.rip)
}
