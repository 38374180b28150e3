// A signal arrives while another is being delivered, handled and returned from.
// @once 6 + 1
// @per_round 1 + (2 + 2) + 2
#include "rounds.S"

set_up:
    handle SIGSEGV, skip
    ret

stretch:
    inc %rbx
    mov 0, %rax
    inc %rbx
resume:
    inc %rbx
    ret

skip:
    movq $resume, UC_RIP(%rdx)
    ret
