// Returns that no call made and calls that never return: push and ret (2), a call to the next instruction (2), a
// rewritten return address (3), and a return that skips a frame (4).
// @instructions 1 + 100 * (2 + 2 + 2 + 3 + 4 + 2) + 3
#include "asm.h"

function _start
    repeat 100
    push $1f
    ret
    ud2
1:  call 2f
2:  pop %rax
    expect $2b, %rax
    call skip_two_bytes
    ud2
    call outer
    again
    exit

skip_two_bytes:
    addq $2, (%rsp)
    ret

outer:
    call inner
    ud2
inner:
    add $8, %rsp
    ret
end _start
