// Jumps, conditional branches both ways, LOOP, JRCXZ, calls and returns.
// @once 1
// @per_round 3 + (1 + 2) + (1 + 1 + 2) + (1 + 2) + (1 + 1 + 1) + 2 + 1
#include "rounds.S"

set_up:
    ret

stretch:
    jmp 1f
    ud2
1:  jnc 2f
    jc 1f
2:  ud2
1:  mov $2, %ecx
1:  loop 1b
    jrcxz 1f
    ud2
1:  inc %rcx
    jrcxz 2b
    jmp 1f
1:  call leaf
    push %rax
    call drop_one
    call 1f
1:  pop %rax
    ret

leaf:
    incq cell(%rip)
    ret
drop_one:
    ret $8
