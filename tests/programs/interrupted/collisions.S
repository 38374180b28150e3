// Three copies whose return addresses and targets agree in the low 16 bits, so that lookups walk a chain.
// @once 1
// @per_round 1 + 3 * 6 + 1
#include "rounds.S"

set_up:
    ret

stretch:
    jmp 1f
.rept 3
    .balign 0x10000
1:  mov $2f, %eax
    call *%rax
    mov $1f, %ecx
    jmp *%rcx
2:  incq cell(%rip)
    ret
.endr
1:  ret
