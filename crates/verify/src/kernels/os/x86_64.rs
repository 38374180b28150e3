//! The routines for x86-64. Their arguments are in RDI, RSI, RDX, RCX and R8.

use crate::kernels::{Kernel, Role};
use crate::quantity::Quantity::{Loads, Stores};
use crate::quantity::{doubles, singles};
use std::arch::{is_x86_feature_detected, naked_asm};

/// A call stores its return address, and a return loads it.
pub const CALL_ACCESSES: u32 = 1;
pub const CHASE_LENGTH: u32 = 7;
pub const INDIRECT_LENGTH: u32 = 3;
pub const UNRETURNED_LENGTH: u32 = 6;

macro_rules! routine {
    ($name:ident, $before:literal, $turn:literal, $after:literal) => {
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name(_: u64, _: *mut u8, _: usize, _: usize, _: u64) -> u64 {
            naked_asm!($before, ".p2align 6", "2:", $turn, "dec rdi", "jnz 2b", $after, "mov rax, r8", "ret")
        }
    };
}

// Some processors add constants to a register in no time at all, so these add registers.
routine!(arithmetic, "", ".rept 16; add rax, rdx; .endr", "");
// The zero flag is clear at the top of the loop.
routine!(taken, "test rdi, rdi", ".rept 2; jnz 3f; ud2; .p2align 4; 3:\n.endr", "");
routine!(not_taken, "test rdi, rdi; jmp 2f; 3: ud2", ".rept 3; jz 3b; .endr", "");
routine!(jumps, "", ".rept 2; jmp 3f; ud2; .p2align 4; 3:\n.endr", "");
routine!(indirect, "lea rax, [rip + 3f]", "notrack jmp rax; ud2; .p2align 4; 3:", "");
routine!(calls, "jmp 2f; 3: ret", "call 3b", "");
routine!(unreturned, "jmp 2f; 3: call 4f; ud2; 4: add rsp, 8; ret", "call 3b", "");
routine!(
    random,
    "mov rax, 6364136223846793005",
    "imul r8, rax; add r8, rax; js 3f; jmp 4f; ud2; .p2align 4; 3: jmp 4f; ud2; .p2align 4; 4:",
    ""
);
routine!(loads, "", "mov rax, [rsi]; mov rdx, [rsi + 64]; mov rcx, [rsi + 128]; mov r9, [rsi + 192]", "");
routine!(stores, "xor eax, eax", "mov [rsi], rax; mov [rsi + 64], rax; mov [rsi + 128], rax; mov [rsi + 192], rax", "");
routine!(touch, "", "mov byte ptr [rsi], 0; add rsi, rdx", "");
// Five times a slot's number, plus one, visits every slot. Adding the zero that is loaded makes the next load wait.
routine!(chase, "", "lea r8, [r8 + r8 * 4 + 1]; and r8, rcx; mov rax, r8; imul rax, rdx; add r8, [rsi + rax]", "");
routine!(
    flush,
    "",
    "lea r8, [r8 + r8 * 4 + 1]; and r8, rcx; mov rax, r8; imul rax, rdx; clflush [rsi + rax]",
    "mfence"
);
routine!(locked, "", "lock add qword ptr [rsi], 0", "");
routine!(
    strings,
    "mov rdx, rsi",
    "mov rax, rdi; mov rsi, rdx; lea rdi, [rdx + 512]; mov ecx, 256; rep movsb; mov rdi, rax",
    ""
);

routine!(f32x1, "xorps xmm0, xmm0; xorps xmm1, xmm1", "addss xmm0, xmm0; mulss xmm1, xmm1", "");
routine!(f64x1, "xorps xmm0, xmm0; xorps xmm1, xmm1", "addsd xmm0, xmm0; mulsd xmm1, xmm1", "");
routine!(f32x4, "xorps xmm0, xmm0; xorps xmm1, xmm1", "addps xmm0, xmm0; mulps xmm1, xmm1", "");
routine!(f64x2, "xorps xmm0, xmm0; xorps xmm1, xmm1", "addpd xmm0, xmm0; mulpd xmm1, xmm1", "");
routine!(f32x8, "vzeroall", "vaddps ymm0, ymm0, ymm0; vmulps ymm1, ymm1, ymm1", "vzeroupper");
routine!(f64x4, "vzeroall", "vaddpd ymm0, ymm0, ymm0; vmulpd ymm1, ymm1, ymm1", "vzeroupper");
routine!(f32x16, "vzeroall", "vaddps zmm0, zmm0, zmm0; vmulps zmm1, zmm1, zmm1", "vzeroupper");
routine!(f64x8, "vzeroall", "vaddpd zmm0, zmm0, zmm0; vmulpd zmm1, zmm1, zmm1", "vzeroupper");
routine!(fma_f64x1, "vzeroall", "vfmadd231sd xmm0, xmm1, xmm1", "");
routine!(fma_f32x4, "vzeroall", "vfmadd231ps xmm0, xmm1, xmm1", "");
routine!(fma_f64x4, "vzeroall", "vfmadd231pd ymm0, ymm1, ymm1", "vzeroupper");
routine!(fma_f64x8, "vzeroall", "vfmadd231pd zmm0, zmm1, zmm1", "vzeroupper");

pub fn own_kernels() -> Vec<Kernel> {
    let pitfall = |kernel: Kernel| Kernel { role: Role::Pitfall, ..kernel.each_turn(Loads, 1).each_turn(Stores, 1) };
    let (avx, fma) = (is_x86_feature_detected!("avx"), is_x86_feature_detected!("fma"));
    let avx512 = is_x86_feature_detected!("avx512f");
    let kernels = [
        (true, pitfall(Kernel::code("locked", "a locked addition", locked, 3))),
        (true, pitfall(Kernel::code("strings", "a `rep movsb` of 256 bytes", strings, 8))),
        (true, Kernel::float("f32", f32x1, singles(1), false)),
        (true, Kernel::float("f64", f64x1, doubles(1), false)),
        (true, Kernel::float("f32x4", f32x4, singles(4), false)),
        (true, Kernel::float("f64x2", f64x2, doubles(2), false)),
        (avx, Kernel::float("f32x8", f32x8, singles(8), false)),
        (avx, Kernel::float("f64x4", f64x4, doubles(4), false)),
        (avx512, Kernel::float("f32x16", f32x16, singles(16), false)),
        (avx512, Kernel::float("f64x8", f64x8, doubles(8), false)),
        (fma, Kernel::float("fma-f64", fma_f64x1, doubles(1), true)),
        (fma, Kernel::float("fma-f32x4", fma_f32x4, singles(4), true)),
        (fma, Kernel::float("fma-f64x4", fma_f64x4, doubles(4), true)),
        (avx512, Kernel::float("fma-f64x8", fma_f64x8, doubles(8), true)),
    ];
    kernels.into_iter().filter_map(|(is_supported, kernel)| is_supported.then_some(kernel)).collect()
}
