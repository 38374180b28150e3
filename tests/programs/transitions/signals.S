// A handler starts clean, and what it does is undone when it returns. An instruction that faults pays nothing.
// @needs avx
// @penalties 1 + 1, 0, 1 + (1 + 1)
// @site avx_to_sse _start after_signal 1
// @site sse_while_dirty _start after_fault 1
#include "asm.h"

function _start
    handle SIGUSR1, leave_dirty
    handle SIGSEGV, skip
    sys(getpid)
    mov %eax, %ebx
    sys(kill, %rbx, $SIGUSR1)
    addps %xmm0, %xmm1

    vxorps %ymm0, %ymm0, %ymm0
    sys(kill, %rbx, $SIGUSR1)
    call after_signal
    vzeroupper

    vxorps %ymm0, %ymm0, %ymm0
    addps %xmm0, %xmm1
    addps 0, %xmm1
    addps %xmm0, %xmm1
    addps %xmm0, %xmm1
end _start

function after_fault
    addps %xmm0, %xmm1
    exit
end after_fault

function after_signal
    addps %xmm0, %xmm1
    ret
end after_signal

function leave_dirty
    addps %xmm0, %xmm1
    vxorps %ymm0, %ymm0, %ymm0
    ret
end leave_dirty

function skip
    movq $after_fault, UC_RIP(%rdx)
    ret
end skip
