// 20,000 calls, each with its own callee and branch: far more code than a small cache holds, so it is flushed with
// return addresses on the stack.
// @instructions 1 + 3 * (2 + 20_000 * 5 + 2) + 2 + 3
#include "asm.h"

function _start
    repeat 3
    call body
    again
    expect $60000, %rbx
    exit
body:
    .rept 20000
    call 1f
    jmp 3f
1:  inc %rbx
    jnz 2f
    ud2
2:  ret
3:
    .endr
    ret
end _start
