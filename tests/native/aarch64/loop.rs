//! Runs 2 + 2 × 1,000,000 + 3 instructions, and no others.
#![no_std]
#![no_main]

core::arch::global_asm!(
    ".globl _start",
    "_start: movz x0, #1000000 & 0xffff; movk x0, #1000000 >> 16, lsl 16",
    "2: subs x0, x0, #1; b.ne 2b",
    "mov x0, #0; mov x8, #93; svc #0",
);

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
