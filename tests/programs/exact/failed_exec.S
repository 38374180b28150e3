// An exec that fails counts as one instruction and makes no row.
// @instructions 1 + 10 * (5 + 2 + 2) + 3
// @processes 1 of 1 + 10 * (5 + 2 + 2) + 3
#include "asm.h"

#define ENOENT 2

function _start
    repeat 10
    sys(execve, $missing, $0, $0)
    expect $-ENOENT, %rax
    again
    exit
end _start

    .data
missing:
    .asciz "/no/such/program"
