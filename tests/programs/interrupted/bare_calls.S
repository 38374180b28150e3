// A call that keeps a value in the word below its return slot, as Go's do.
// @once 1
// @per_round 3 + 2 + 1 + 1
#include "rounds.S"

set_up:
    ret

stretch:
    mov %rbp, -16(%rsp)
    lea -16(%rsp), %rbp
    call routine
    mov (%rbp), %rbp
    ret

routine:
    incq cell(%rip)
    ret
