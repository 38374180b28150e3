//! The routines for AArch64. Their arguments are in X0 to X4.

use crate::kernels::Kernel;
use crate::quantity::{doubles, singles};
use std::arch::naked_asm;

/// The return address stays in a register.
pub const CALL_ACCESSES: u32 = 0;
pub const CHASE_LENGTH: u32 = 8;
pub const INDIRECT_LENGTH: u32 = 4;
pub const UNRETURNED_LENGTH: u32 = 7;

macro_rules! routine {
    ($name:ident, $before:literal, $turn:literal, $after:literal) => {
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name(_: u64, _: *mut u8, _: usize, _: usize, _: u64) -> u64 {
            naked_asm!($before, ".p2align 6", "2:", $turn, "subs x0, x0, #1", "b.ne 2b", $after, "mov x0, x4", "ret")
        }
    };
}

routine!(arithmetic, "", ".rept 16; add x5, x5, x2; .endr", "");
routine!(taken, "", ".rept 2; cbnz x0, 3f; udf #0; .p2align 4; 3:\n.endr", "");
routine!(not_taken, "b 2f; 3: udf #0", ".rept 3; cbz x0, 3b; .endr", "");
routine!(jumps, "", ".rept 2; b 3f; udf #0; .p2align 4; 3:\n.endr", "");
// Where branch targets are checked, this hint marks one. Elsewhere it does nothing.
routine!(indirect, "adr x5, 3f", "br x5; udf #0; .p2align 4; 3: hint #36", "");
routine!(calls, "mov x5, x30; b 2f; 3: ret", "bl 3b", "mov x30, x5");
routine!(unreturned, "mov x5, x30; b 2f; 3: mov x6, x30; bl 4f; udf #0; 4: mov x30, x6; ret", "bl 3b", "mov x30, x5");
routine!(
    random,
    "mov x5, #0x7f2d; movk x5, #0x4c95, lsl 16; movk x5, #0xf42d, lsl 32; movk x5, #0x5851, lsl 48",
    "mul x4, x4, x5; add x4, x4, x5; tbnz x4, #63, 3f; b 4f; udf #0; .p2align 4; 3: b 4f; udf #0; .p2align 4; 4:",
    ""
);
routine!(loads, "", "ldr x5, [x1]; ldr x6, [x1, #64]; ldr x7, [x1, #128]; ldr x8, [x1, #192]", "");
routine!(stores, "", "str xzr, [x1]; str xzr, [x1, #64]; str xzr, [x1, #128]; str xzr, [x1, #192]", "");
routine!(touch, "", "strb wzr, [x1]; add x1, x1, x2", "");
// Five times a slot's number, plus one, visits every slot. Adding the zero that is loaded makes the next load wait.
routine!(
    chase,
    "",
    "add x4, x4, x4, lsl 2; add x4, x4, #1; and x4, x4, x3; madd x5, x4, x2, x1; ldr x5, [x5]; add x4, x4, x5",
    ""
);
routine!(
    flush,
    "",
    "add x4, x4, x4, lsl 2; add x4, x4, #1; and x4, x4, x3; madd x5, x4, x2, x1; dc civac, x5",
    "dsb sy"
);

routine!(f32x1, "movi d0, #0; movi d1, #0", "fadd s0, s0, s0; fmul s1, s1, s1", "");
routine!(f64x1, "movi d0, #0; movi d1, #0", "fadd d0, d0, d0; fmul d1, d1, d1", "");
routine!(f32x4, "movi d0, #0; movi d1, #0", "fadd v0.4s, v0.4s, v0.4s; fmul v1.4s, v1.4s, v1.4s", "");
routine!(f64x2, "movi d0, #0; movi d1, #0", "fadd v0.2d, v0.2d, v0.2d; fmul v1.2d, v1.2d, v1.2d", "");
routine!(fma_f64x1, "movi d0, #0; movi d1, #0", "fmadd d0, d1, d1, d0", "");
routine!(fma_f32x4, "movi d0, #0; movi d1, #0", "fmla v0.4s, v1.4s, v1.4s", "");

pub fn own_kernels() -> Vec<Kernel> {
    vec![
        Kernel::float("f32", f32x1, singles(1), false),
        Kernel::float("f64", f64x1, doubles(1), false),
        Kernel::float("f32x4", f32x4, singles(4), false),
        Kernel::float("f64x2", f64x2, doubles(2), false),
        Kernel::float("fma-f64", fma_f64x1, doubles(1), true),
        Kernel::float("fma-f32x4", fma_f32x4, singles(4), true),
    ]
}
