// Blocks whose counter can go before a compare, in a dead register, or nowhere without a spill; and REP.
// @once 1
// @per_round 4 + 4 + 2 + 2 + 3 + 3 + 4 + 1
#include "rounds.S"

set_up:
    ret

stretch:
    mov %rax, cell(%rip)
    lea 1(%rbx), %rbx
    cmp %rax, %rbx
    jz 2f

    lea 1(%rbx), %rbx
    mov $5, %edx
    lea (%rdx,%rbx), %rbx
    jz 2f

    not %rbx
    jz 2f

    xchg %rax, cell(%rip)
    jz 2f

    inc %rbx
    adc %rbx, %rax
    jz 2f

    mov cell(%rip), %rsi
    test %rbx, %rbx
    jz 2f

    mov $stretch, %esi
    mov $cell, %edi
    mov $3, %ecx
    rep movsb
    ret
2:  ud2
