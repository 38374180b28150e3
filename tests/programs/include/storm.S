// The work and the handler of the signal storms.
#include "asm.h"

reserve signals, 8

// 1 instruction, then 5 + 1000 * 12 in each round. Adds 1000 to R12 in each round.
.macro weather rounds
    repeat \rounds
    sys(getuid)
    mov $1000, %r14d
1:  call mixture
    dec %r14
    jnz 1b
    again
.endm

// 9 instructions. The carry that it adds to R12 crosses every kind of branch.
function mixture
    stc
    lea 1f(%rip), %rax
    call *%rax
    jmp *to_end(%rip)
1:  jnc 2f
    lea 1(%r13), %r13
    ret
2:  ud2
mixture_end:
    adc $0, %r12
    ret
end mixture

function note
    lock incq signals(%rip)
    ret
end note

    .data
to_end:
    .quad mixture_end
