//! The engine's entry point, and the stack that the kernel hands it.

use super::label;
use abacist_protocol::GuestAddress;
use core::arch::global_asm;
use core::ffi::{CStr, c_char};
use core::ops::Range;
use linux_raw_sys::auxvec::AT_EXECFN;
use linux_raw_sys::elf::{DT_RELA, DT_RELASZ, R_RELATIVE};
use linux_raw_sys::general as k;

const DT_RELR: usize = 36;
const BOOT_STACK: usize = 256 << 10;

// No loader relocates a static PIE, and no Rust may run until that is done. Start-up then moves to a stack of its
// own, which leaves the guest's as the kernel made it, however low its limit.
global_asm!(
    ".globl _start",
    "_start:",
    "    lea rbx, [rip + __ehdr_start]",
    "    lea rdx, [rip + _DYNAMIC]",
    "    xor esi, esi",
    "    xor ecx, ecx",
    "1:  mov rax, [rdx]",
    "    cmp rax, {DT_RELR}",
    "    je 4f",
    "    cmp rax, {DT_RELA}",
    "    cmove rsi, [rdx + 8]",
    "    cmp rax, {DT_RELASZ}",
    "    cmove rcx, [rdx + 8]",
    "    add rdx, 16",
    "    test rax, rax",
    "    jnz 1b",
    "    add rsi, rbx",
    "2:  jrcxz 3f",
    "    cmp dword ptr [rsi + 8], {R_RELATIVE}",
    "    jne 4f",
    "    mov rdi, [rsi]",
    "    mov rax, [rsi + 16]",
    "    add rax, rbx",
    "    mov [rbx + rdi], rax",
    "    add rsi, 24",
    "    sub rcx, 24",
    "    jmp 2b",
    "3:  mov rdi, rsp",
    "    lea rsp, [rip + 6f]",
    "    call {start}",
    "4:  mov eax, {WRITE}",
    "    mov edi, 2",
    "    lea rsi, [rip + 7f]",
    "    lea rdx, [rip + 8f]",
    "    sub rdx, rsi",
    "    syscall",
    "    mov eax, {EXIT}",
    "    mov edi, {OWN_ERROR}",
    "    syscall",
    r#"7: .ascii "abacist: the engine was linked with relocations that it cannot apply\n""#,
    r#"   .ascii "help: build it without extra linker flags\n""#,
    "8:",
    ".pushsection .bss",
    ".p2align 4",
    ".skip {BOOT_STACK}",
    "6:",
    ".popsection",
    DT_RELA = const DT_RELA,
    DT_RELASZ = const DT_RELASZ,
    DT_RELR = const DT_RELR,
    R_RELATIVE = const R_RELATIVE,
    WRITE = const k::__NR_write,
    EXIT = const k::__NR_exit_group,
    OWN_ERROR = const abacist_protocol::EXIT_OWN_ERROR,
    BOOT_STACK = const BOOT_STACK,
    start = sym start,
);

/// The addresses of the engine's own executable.
pub fn image() -> Range<u64> {
    label!(__ehdr_start)..super::page_up(label!(_end))
}

/// The arguments, environment and auxiliary vector. They stay where they are, and become the guest's.
pub struct InitialStack {
    pub pointer: GuestAddress,
    arguments: &'static [*const c_char],
    pub environment: GuestAddress,
    /// With the entry that ends it.
    pub auxiliary: &'static mut [[u64; 2]],
}

extern "C" fn start(stack: *mut u64) -> ! {
    // SAFETY: this is the layout that the ABI promises, and nothing else refers to it.
    let stack = unsafe {
        let arguments = core::slice::from_raw_parts(stack.add(1).cast(), *stack as usize);
        let environment = stack.add(arguments.len() + 2);
        let variables = (0..).take_while(|&index| *environment.add(index) != 0).count();
        let auxiliary = environment.add(variables + 1).cast::<[u64; 2]>();
        let entries = (0..).take_while(|&index| (*auxiliary.add(index))[0] != 0).count();
        InitialStack {
            pointer: GuestAddress(stack as u64),
            arguments,
            environment: GuestAddress(environment as u64),
            auxiliary: core::slice::from_raw_parts_mut(auxiliary, entries + 1),
        }
    };
    crate::boot::boot(stack)
}

impl InitialStack {
    pub fn arguments(&self) -> impl Iterator<Item = &CStr> {
        // SAFETY: the kernel put a string behind each pointer, and the guest has not run yet.
        self.arguments.iter().map(|&argument| unsafe { CStr::from_ptr(argument) })
    }

    /// The name that the engine was executed by.
    pub fn executed_as(&self) -> &'static CStr {
        // SAFETY: the kernel put a string there, and the guest has not run yet.
        self.auxiliary(AT_EXECFN).map_or(c"", |name| unsafe { CStr::from_ptr(name as *const c_char) })
    }

    /// The address of the argument vector from `index` on.
    pub fn arguments_from(&self, index: u64) -> GuestAddress {
        self.pointer + 8 * (index + 1)
    }

    pub fn auxiliary(&self, key: u32) -> Option<u64> {
        self.auxiliary.iter().find(|entry| entry[0] == key.into()).map(|entry| entry[1])
    }

    pub fn set_auxiliary(&mut self, key: u32, value: u64) {
        self.auxiliary.iter_mut().filter(|entry| entry[0] == key.into()).for_each(|entry| entry[1] = value);
    }
}
