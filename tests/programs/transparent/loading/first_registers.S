// A program starts with zeroed registers, default floating-point controls and an aligned stack.
#include "asm.h"

reserve state, 512

function _start
    pushf
    expect $0x202, (%rsp)
.irp name, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    expect $0, %\name
.endr
    lea 8(%rsp), %rax
    and $15, %eax
    expect $0, %rax
    fxsave state
    sys(write, $1, $state, $416)
    exit
end _start
