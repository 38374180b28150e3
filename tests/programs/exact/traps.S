// INT3 completes and counts. UD2 and a division by zero fault and do not; their handler steps over two bytes.
// @instructions 3 * 6 + 1 + 10 * ((1 + 3) + 4 + 4 + 2) + 3
#include "asm.h"

function _start
    // The oracle cannot step while SIGTRAP is blocked.
    handle SIGTRAP, carry_on, SA_NODEFER
    handle SIGILL, step_over
    handle SIGFPE, step_over
    repeat 10
    int3
    ud2
    div %ebx
    again
    exit
end _start

function step_over
    addq $2, UC_RIP(%rdx)
carry_on:
    ret
end step_over
