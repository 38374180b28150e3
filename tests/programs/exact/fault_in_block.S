// The third instruction of a block faults in every round. The handler skips it and the one after it.
// @instructions 6 + 1 + 100 * (2 + (2 + 2) + 1 + 2) + 2 + 3
// @branches 100 * 2 + 1
// @loads 100
// @stores 100
#include "asm.h"

function _start
    handle SIGSEGV, skip
    repeat 100
    inc %rbx
    inc %rbx
    mov 0, %rax
    inc %rbx
resume:
    inc %rbx
    again
    expect $300, %rbx
    exit
end _start

function skip
    movq $resume, UC_RIP(%rdx)
    ret
end skip
