//! The [routines](Routines) that translated code calls to tell of an access, on the stack below its slots.

use super::label;
use super::switch::ANCHOR;
use abacist_protocol::CacheAddress;
use abacist_protocol::memory::{FILTERED_SETS, Note, What};
use abacist_protocol::store::Watches;
use abacist_x86::memory::{Routines, filter};
use abacist_x86::slots;
use core::arch::global_asm;
use core::sync::atomic::Ordering::{Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicU64};

static STAMP: AtomicU64 = AtomicU64::new(Note::stamp(0));
/// The distance from the slots to the filter.
static FILTER: AtomicU64 = AtomicU64::new(0);
/// Each is one less than a number of slots.
static CODE_MASK: AtomicU32 = AtomicU32::new(0);
static FOOTPRINT_MASK: AtomicU32 = AtomicU32::new(0);

global_asm!(
    ".irp name, note, cache_access, footprint_access, fetch, forget, filter_end",
    ".globl abacist_\\name",
    ".hidden abacist_\\name",
    ".endr",
    // Leaves the value in rdx, and the flags in ax.
    ".macro filter_begin",
    "    push rax",
    "    push rdx",
    "    push rbx",
    "    lahf",
    "    seto al",
    "    mov rdx, [rsp + 32]",
    ".endm",
    ".macro filter_end",
    "    add al, 0x7f",
    "    sahf",
    "    pop rbx",
    "    pop rdx",
    "    pop rax",
    "    ret 8",
    ".endm",
    // Leaves the label in ebx. As in translated code, the store that runs off a chunk faults, and rcx is moved on.
    ".macro filter_note",
    "    mov rbx, [rip + {stamp}]",
    "    lea rbx, [rbx + rcx]",
    "    mov rcx, gs:[rip + {anchor} + {CURSOR}]",
    "    movnti [rcx], rdx",
    "    movnti [rcx + 8], rbx",
    "    lea rcx, [rcx + 16]",
    "    mov gs:[rip + {anchor} + {CURSOR}], rcx",
    ".endm",
    // From the address in rdx, makes rcx lead to the slot and rdx its tag.
    ".macro filter_slot mask",
    "    mov ecx, edx",
    "    shr ecx, 6",
    "    and ecx, \\mask",
    "    shl ecx, 3",
    "    add rcx, [rip + {filter}]",
    "    add rcx, gs:[rip + {anchor} + {OWN}]",
    ".endm",
    ".macro filter_data_tag",
    "    and rdx, -64",
    "    imul rdx, rdx, -4",
    ".endm",
    ".macro filter_set_aliases",
    ".irp alias, 0, 1, 2, 3",
    "    mov [rcx + {CACHE_DATA} + 8 * {SETS} * \\alias], rdx",
    ".endr",
    ".endm",
    ".p2align 4",
    "abacist_note:",
    "    push rdx",
    "    push rbx",
    "    mov rdx, [rsp + 24]",
    "    filter_note",
    "    pop rbx",
    "    pop rdx",
    "    ret 8",
    ".p2align 4",
    "abacist_cache_access:",
    "    filter_begin",
    "    filter_note",
    // The last byte.
    "    mov ecx, ebx",
    "    and ecx, {SIZE}",
    "    mov ebx, 1",
    "    shl ebx, cl",
    "    lea rbx, [rdx + rbx - 1]",
    "1:  filter_slot {SETS}-1",
    "    filter_data_tag",
    "    filter_set_aliases",
    "    lea rcx, [rdx + 4 * rbx]",
    "    mov rdx, rbx",
    "    shr rcx, 8",
    "    jnz 1b",
    "    filter_end",
    ".p2align 4",
    "abacist_footprint_access:",
    "    filter_begin",
    "    filter_note",
    "    filter_slot [rip+{footprint_mask}]",
    "    filter_data_tag",
    "    and ebx, {STORE}",
    "    imul ebx, ebx, ({STORES} - {LOADS}) / {STORE}",
    "    mov [rcx + rbx + {LOADS}], rdx",
    "    filter_end",
    ".p2align 4",
    "abacist_fetch:",
    "    filter_begin",
    "    filter_note",
    "    filter_slot [rip+{code_mask}]",
    "    shl rdx, 17",
    "    sar rdx, 29",
    "    mov [rcx + {CODE}], rdx",
    "    filter_end",
    "abacist_forget:",
    "    filter_begin",
    "    mov ebx, ecx",
    "1:  mov rdx, [rsp + 32]",
    "    filter_slot {SETS}-1",
    "    xor edx, edx",
    "    filter_set_aliases",
    "    add qword ptr [rsp + 32], 64",
    "    dec ebx",
    "    jnz 1b",
    "    filter_end",
    "abacist_filter_end:",
    anchor = sym ANCHOR,
    stamp = sym STAMP,
    filter = sym FILTER,
    code_mask = sym CODE_MASK,
    footprint_mask = sym FOOTPRINT_MASK,
    CURSOR = const slots::CURSOR,
    OWN = const slots::OWN,
    SETS = const FILTERED_SETS,
    SIZE = const What::SIZE,
    STORE = const What::STORE,
    CODE = const filter::CODE,
    CACHE_DATA = const filter::CACHE_DATA,
    LOADS = const filter::LOADS,
    STORES = const filter::STORES,
);

/// Makes the routines ready for filters that lie `filter` bytes beyond their slots.
pub fn prepare(watches: Watches, filter: u32, is_generic: bool) -> Routines {
    const BMI2: u32 = 1 << 8;
    let is_footprint = watches.has(Watches::FOOTPRINT);
    let has_wide_filter = is_footprint && !is_generic && core::arch::x86_64::__cpuid_count(7, 0).ebx & BMI2 != 0;
    FILTER.store(filter.into(), Relaxed);
    CODE_MASK.store(if is_footprint { filter::FOOTPRINT_CODE_SLOTS } else { filter::CACHE_CODE_SLOTS } - 1, Relaxed);
    FOOTPRINT_MASK.store(if has_wide_filter { 0xffff } else { 0xff }, Relaxed);
    Routines {
        note: CacheAddress(label!(abacist_note)),
        access: CacheAddress(if is_footprint {
            label!(abacist_footprint_access)
        } else {
            label!(abacist_cache_access)
        }),
        fetch: CacheAddress(label!(abacist_fetch)),
        forget: CacheAddress(label!(abacist_forget)),
        filter,
        has_wide_filter,
    }
}

/// What later events say of the [mappings](Note::mappings).
pub fn set_mappings(count: u32) {
    STAMP.store(Note::stamp(count), Release);
}

pub fn mappings() -> u32 {
    (STAMP.load(Relaxed) >> 36) as u32
}

pub fn footprint_slots() -> u32 {
    FOOTPRINT_MASK.load(Relaxed) + 1
}

pub fn contains(address: CacheAddress) -> bool {
    (label!(abacist_note)..label!(abacist_filter_end)).contains(&address.0)
}
