// What the generated programs of the differential test share. They define `body`, `data` and `text_end`. No address
// reaches the output, so it is the same wherever the program is loaded.
//
// @once 5 + 1 + 3 + 3 * 5 + 3
#include "asm.h"

#define DATA_BYTES 1024
#define STATE_BYTES 4096

reserve extended_state, STATE_BYTES

// 5 instructions.
.macro dump start, bytes
    lea \start(%rip), %rsi
    sys(write, $1, , $\bytes)
.endm

    .text
    .balign PAGE
function _start
    lea _start(%rip), %rdi
    sys(mprotect, , $(text_end - _start), $TEXT_PROTECTION)
    call body
    // x87, SSE, AVX and AVX-512, where the host has them.
    mov $0xe7, %eax
    xor %edx, %edx
    SAVE_STATE extended_state(%rip)
    // This leaves out the x87 instruction and operand addresses, and the header.
    dump (extended_state + 24), 392
    dump (extended_state + 576), (STATE_BYTES - 576)
    dump data, DATA_BYTES
    exit
end _start

// Writes the flags and registers, and keeps them.
// @function checkpoint 16 + 5 + 16 + 1
function checkpoint
    pushf
.irp name, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    push %\name
.endr
    sys(write, $1, %rsp, $128)
.irp name, r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
    pop %\name
.endr
    popf
    ret
end checkpoint
