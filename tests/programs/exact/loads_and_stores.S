// Each round has 5 instructions that only load, 4 that only store, 5 that do both and 4 that do neither.
// @instructions 2 + 10 * (5 + 4 + 5 + 4 + 2) + 3
// @branches 10
// @loads 10 * (5 + 5)
// @stores 10 * (4 + 5)
#include "asm.h"

reserve cell, 64

function _start
    mov $cell, %ebx
    repeat 10
    mov %rax, (%rbx)
    push %rax
    setz 8(%rbx)
    movups %xmm0, cell(%rip)

    mov (%rbx), %rax
    pop %rax
    cmp %rax, (%rbx)
    cmovz (%rbx), %rcx
    addps cell(%rip), %xmm0

    incq (%rbx)
    xchg %rax, (%rbx)
    lock xadd %rax, (%rbx)
    push (%rbx)
    pop (%rbx)

    lea 8(%rbx), %rax
    nopw (%rbx,%rax)
    prefetcht0 (%rbx)
    add %rax, %rcx
    again
    exit
end _start
