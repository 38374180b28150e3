//! What an indirect branch runs when its table entry led to the wrong pad, or to none.
//!
//! The routine searches the chain of [`Node`]s for the target, puts the right pad in the table and goes on there.
//! It enters the engine only if there is none.

use super::label;
use super::switch::ANCHOR;
use crate::dispatch::FIRST_MISS_EXIT;
use abacist_protocol::CacheAddress;
use abacist_x86::region::Indirect;
use abacist_x86::slots::{self, Gpr, Slots};
use core::arch::global_asm;
use core::mem::offset_of;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

/// A pad, in the chain of those whose guest addresses have the same low 16 bits.
#[derive(bytemuck::Zeroable)]
#[repr(C)]
pub struct Node {
    pub guest: AtomicU64,
    pub pad: AtomicU64,
    /// The index of the next node, or 0.
    pub next: AtomicU32,
    /// The [`Indirect`] kind.
    pub kind: AtomicU32,
    /// The address of the table entry for this pad.
    pub entry: AtomicU32,
    /// The distance from `pad` to just past its comparison.
    pub matched: AtomicU32,
}

const _: () = assert!(size_of::<Node>() == 1 << 5);

static HEADS: AtomicU64 = AtomicU64::new(0);
static NODES: AtomicU64 = AtomicU64::new(0);

/// Names the chains: the index of the first node for each hash, and the nodes.
pub fn publish(heads: &'static [AtomicU32; 1 << 16], nodes: &'static [Node]) {
    HEADS.store(heads.as_ptr() as u64, Relaxed);
    NODES.store(nodes.as_ptr() as u64, Relaxed);
}

global_asm!(
    ".globl abacist_no_return_pad, abacist_return_miss, abacist_no_call_pad, abacist_call_miss",
    ".hidden abacist_no_return_pad, abacist_return_miss, abacist_no_call_pad, abacist_call_miss",
    ".globl abacist_jump_miss, abacist_return_rise, abacist_jump_rise, abacist_miss_end",
    ".hidden abacist_jump_miss, abacist_return_rise, abacist_jump_rise, abacist_miss_end",
    ".macro restore_borrowed",
    "    add al, 0x7f",
    "    sahf",
    "    mov rax, gs:[rip + {anchor} + {RAX}]",
    "    mov rdx, gs:[rip + {anchor} + {RDX}]",
    "    mov rbx, gs:[rip + {anchor} + {RBX}]",
    ".endm",
    ".p2align 4",
    "abacist_no_return_pad:",
    "    pop rcx",
    "abacist_return_miss:",
    "    mov rcx, [rsp - 8]",
    "    mov gs:[rip + {anchor} + {TARGET}], rcx",
    "    mov gs:[rip + {anchor} + {RDX}], rdx",
    "    mov edx, {RETURN}",
    "    jmp 1f",
    "abacist_no_call_pad:",
    "    lea rsp, [rsp + 8]",
    "abacist_call_miss:",
    "    mov gs:[rip + {anchor} + {RDX}], rdx",
    "    mov edx, {CALL}",
    "    jmp 1f",
    "abacist_jump_miss:",
    "    mov gs:[rip + {anchor} + {RDX}], rdx",
    "    mov edx, {JUMP}",
    "1:  mov gs:[rip + {anchor} + {RAX}], rax",
    "    mov gs:[rip + {anchor} + {RBX}], rbx",
    "    lahf",
    "    seto al",
    "    mov rcx, gs:[rip + {anchor} + {TARGET}]",
    "    movzx ebx, cx",
    "    shl ebx, 2",
    "    add rbx, [rip + {heads}]",
    "    mov ebx, [rbx]",
    "    jmp 3f",
    "2:  mov ebx, [rbx + {NEXT}]",
    "3:  shl rbx, 5",
    "    jz 4f",
    "    add rbx, [rip + {nodes}]",
    "    cmp [rbx + {GUEST}], rcx",
    "    jne 2b",
    "    cmp [rbx + {KIND}], edx",
    "    jne 2b",
    "    mov rcx, [rbx + {PAD}]",
    "    mov edx, [rbx + {ENTRY}]",
    "    mov [rdx], rcx",
    "    mov edx, [rbx + {MATCHED}]",
    "    add rcx, rdx",
    "    restore_borrowed",
    "    jmp rcx",
    "4:  add edx, {FIRST_MISS_EXIT}",
    "    mov gs:[rip + {anchor} + {EXIT}], edx",
    "    restore_borrowed",
    "5:  mov rcx, gs:[rip + {anchor} + {RCX}]",
    "    jmp abacist_enter",
    "abacist_return_rise:",
    "    mov rcx, [rsp - 8]",
    "    mov gs:[rip + {anchor} + {TARGET}], rcx",
    "    mov dword ptr gs:[rip + {anchor} + {EXIT}], {FIRST_MISS_EXIT} + {RETURN}",
    "    jmp 5b",
    "abacist_jump_rise:",
    "    mov dword ptr gs:[rip + {anchor} + {EXIT}], {FIRST_MISS_EXIT} + {JUMP}",
    "    jmp 5b",
    "abacist_miss_end:",
    anchor = sym ANCHOR,
    heads = sym HEADS,
    nodes = sym NODES,
    RAX = const slots::spill(Gpr::RAX),
    RCX = const slots::spill(Gpr::RCX),
    RDX = const slots::spill(Gpr::RDX),
    RBX = const slots::spill(Gpr::RBX),
    TARGET = const offset_of!(Slots, target),
    EXIT = const offset_of!(Slots, exit),
    RETURN = const Indirect::Return as u32,
    JUMP = const Indirect::Jump as u32,
    CALL = const Indirect::Call as u32,
    GUEST = const offset_of!(Node, guest),
    PAD = const offset_of!(Node, pad),
    NEXT = const offset_of!(Node, next),
    KIND = const offset_of!(Node, kind),
    ENTRY = const offset_of!(Node, entry),
    MATCHED = const offset_of!(Node, matched),
    FIRST_MISS_EXIT = const FIRST_MISS_EXIT as i32,
);

/// Where a pad sends a branch that was not meant for it.
pub fn from_pad(kind: Indirect) -> CacheAddress {
    CacheAddress(match kind {
        Indirect::Return => label!(abacist_return_miss),
        Indirect::Jump => label!(abacist_jump_miss),
        Indirect::Call => label!(abacist_call_miss),
    })
}

/// For a return and a jump: where a pad sends one that the engine must see, as if it had found no pad.
pub fn rises() -> [CacheAddress; 2] {
    [label!(abacist_return_rise), label!(abacist_jump_rise)].map(CacheAddress)
}

/// What a table entry holds until it has a pad.
pub fn without_pad(kind: Indirect) -> CacheAddress {
    CacheAddress(match kind {
        Indirect::Return => label!(abacist_no_return_pad),
        Indirect::Jump => label!(abacist_jump_miss),
        Indirect::Call => label!(abacist_no_call_pad),
    })
}

/// Whether it lies in a routine that translated code runs without entering the engine.
pub fn contains(address: CacheAddress) -> bool {
    (label!(abacist_no_return_pad)..label!(abacist_miss_end)).contains(&address.0) || super::filter::contains(address)
}
