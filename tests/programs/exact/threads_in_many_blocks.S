// Four threads race to translate, link and flush the same 5,000 calls.
// @instructions (2 + 4 * 12 + 2 + 4 * 9 + 3) + 4 * (2 + 1 + 10 * (5000 * 4 + 2) + 2 + 3)
// @threads 1 of 2 + 4 * 12 + 2 + 4 * 9 + 3
// @threads 4 of 2 + 1 + 10 * (5000 * 4 + 2) + 2 + 3
#include "asm.h"

function _start
    start_threads 4, worker
    join_threads 4
    exit
end _start

function worker
    repeat 10
    .rept 5000
    call 1f
    jmp 2f
1:  inc %r12
    ret
2:
    .endr
    again
    expect $50000, %r12
    sys(exit, $0)
end worker
