// Accesses whose templates differ when memory is watched, among instructions that need the borrowed registers.
// @once 1
// @per_round 4 + 2 + 3 + 4 + 4 + 3
#include "rounds.S"

set_up:
    ret

stretch:
    mov $cell, %ecx
    mov %rcx, (%rcx)
    mov (%rcx), %rcx
    add %rax, (%rcx)

    push cell
    pop cell

    mov $3, %edx
    bts %edx, (%rcx)
    cmp $0, %edx

    mov $cell, %esi
    mov $cell, %edi
    mov $1, %ecx
    rep movsq

    lea (%r8, %r9), %r10
    mov %r10, cell
    lea (%r12, %r13), %r14
    mov %r15, cell

    mov $1, %ecx
    loop 1f
1:  ret
