// Children that begin inside the region count, across exec too, and one that begins outside does not.
// @uses exact/loop.S
// @options --function inside
// @instructions (1 + 3 * (4 + 6 + 2) + 1) + 3 * (2 + 6) + 3 * 2_000_004
// @processes 1 of 1 + 3 * (4 + 6 + 2) + 1
// @processes 3 of 2 + 6
// @processes 3 of 2_000_004
// @processes 2 of 0
#include "asm.h"

function _start
    lea 16(%rsp), %rbx
    call inside
    sys(fork)
    test %eax, %eax
    jz child
    reap
    exit
end _start

function inside
    repeat 3
    sys(fork)
    test %eax, %eax
    jz child
    reap
    again
    ret
end inside

function child
    mov (%rbx), %rax
    sys(execve, %rax, %rbx, $0)
    ud2
end child
