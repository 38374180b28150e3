//! The engine's entry point, and the stack that the kernel hands it.

use super::memory::map_guest;
use super::{Errno, guest, label, page_up};
use crate::program::Received;
use abacist_protocol::GuestAddress;
use core::arch::{asm, global_asm};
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
    // The kernel leaves 0 there.
    "    mov rsi, r12",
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
    label!(__ehdr_start)..page_up(label!(_end))
}

/// The arguments, environment and auxiliary vector. They stay where they are, and become the guest's.
pub struct InitialStack {
    pub pointer: GuestAddress,
    arguments: &'static [*const c_char],
    pub environment: GuestAddress,
    variables: &'static [*const c_char],
    pub top: GuestAddress,
    /// With the entry that ends it.
    pub auxiliary: &'static mut [[u64; 2]],
}

extern "C" fn start(stack: *mut u64, handoff: *const Received) -> ! {
    // SAFETY: the kernel made the stack. A handoff comes from `restart`, which gave it up.
    let (mut stack, handoff) = unsafe { (InitialStack::at(stack), (!handoff.is_null()).then(|| handoff.read())) };
    // The name that the engine was executed by is the highest thing on it.
    stack.top = GuestAddress(page_up(stack.auxiliary(AT_EXECFN).unwrap_or(stack.pointer.0)));
    crate::boot::boot(stack, handoff)
}

/// Starts again in another copy of the engine, whose entry point this must be.
pub fn restart(entry: GuestAddress, stack: InitialStack, handoff: Received) -> ! {
    // SAFETY: the copy finds the stack as the kernel left it, and this one, which holds the handoff, stays mapped.
    unsafe {
        asm!("mov rsp, {}", "jmp {}", in(reg) stack.pointer.0, in(reg) entry.0, in("r12") &raw const handoff, options(noreturn))
    }
}

impl InitialStack {
    /// # Safety
    /// The memory must have the layout that the ABI promises, and nothing else may refer to it.
    unsafe fn at(stack: *mut u64) -> Self {
        // SAFETY: the caller promises it.
        unsafe {
            let arguments = core::slice::from_raw_parts(stack.add(1).cast(), *stack as usize);
            let environment = stack.add(arguments.len() + 2);
            let variables = (0..).take_while(|&index| *environment.add(index) != 0).count();
            let auxiliary = environment.add(variables + 1).cast::<[u64; 2]>();
            let entries = (0..).take_while(|&index| (*auxiliary.add(index))[0] != 0).count();
            Self {
                pointer: GuestAddress(stack as u64),
                arguments,
                environment: GuestAddress(environment as u64),
                variables: core::slice::from_raw_parts(environment.cast(), variables),
                top: GuestAddress(0),
                auxiliary: core::slice::from_raw_parts_mut(auxiliary, entries + 1),
            }
        }
    }

    /// Makes a stack that ends at `top`, and grows as the kernel's does. `contents` must be laid out for that place.
    pub fn map(top: GuestAddress, contents: &[u8]) -> Result<Self, Errno> {
        let flags = k::MAP_PRIVATE | k::MAP_ANONYMOUS | k::MAP_GROWSDOWN | k::MAP_FIXED_NOREPLACE;
        let len = contents.len() as u64;
        let pointer = map_guest(top - len, len, k::PROT_READ | k::PROT_WRITE, flags, None)?;
        guest::write_bytes(pointer, contents)?;
        // SAFETY: the memory is new, and the one caller copies the layout from the kernel's.
        Ok(Self { top, ..unsafe { Self::at(core::ptr::with_exposed_provenance_mut(pointer.0 as usize)) } })
    }

    pub fn variables(&self) -> impl Iterator<Item = &CStr> {
        // SAFETY: there is a string behind each pointer, and the guest has not run yet.
        self.variables.iter().map(|&variable| unsafe { CStr::from_ptr(variable) })
    }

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
