// A thread or a forked child starts with its parent's state, and goes on with its own. A new program starts clean.
// @needs avx
// @uses transitions/back_and_forth.S
// @penalties 4 + 1 + 1 + 101, 100, 4 * 50 + 1 + 1 + 101
// @site avx_to_sse _start worker 4
#include "asm.h"

function _start
    vxorps %ymm0, %ymm0, %ymm0
    start_threads 4, worker
    join_threads 4
    sys(fork)
    addps %xmm0, %xmm1
    test %eax, %eax
    jz 1f
    reap
    exit
1:  lea 16(%rsp), %rsi
    sys(execve, (%rsi), , $0)
end _start

function worker
    repeat 50
    addps %xmm0, %xmm1
    again
    vzeroupper
    sys(exit, $0)
end worker
