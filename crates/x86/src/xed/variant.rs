//! What XED tells apart within one of iced's codes. `tools/xed-names` shares this file.

use iced_x86::{Instruction, OpKind};

/// `m` with a memory operand and `l` if that is locked; `e` and `n` with REP or REPNE; else `r`.
pub fn variant(instruction: &Instruction) -> char {
    let is_string = instruction.op_kinds().any(|kind| {
        matches!(kind, OpKind::MemorySegRSI | OpKind::MemorySegESI | OpKind::MemoryESRDI | OpKind::MemoryESEDI)
    });
    match instruction.op_kinds().any(|kind| kind == OpKind::Memory) {
        true if instruction.has_lock_prefix() => 'l',
        true => 'm',
        false if is_string && instruction.has_repe_prefix() => 'e',
        false if is_string && instruction.has_repne_prefix() => 'n',
        false => 'r',
    }
}
