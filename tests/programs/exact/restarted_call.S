// Timer signals interrupt a read until the fifth handler writes to the pipe. The read counts once. A handler runs
// 4 + 2 instructions, and the fifth 5 more.
// @instructions 3 + 6 + 5 + 6 + 2 + 5 + 5 + 3 + printed * 6 + 5
#include "asm.h"

reserve pipe_ends, 8
reserve signals, 8
reserve byte, 1

function _start
    sys(pipe, $pipe_ends)
    handle SIGALRM, tick, SA_RESTART
    alarm_every 2000
    mov pipe_ends, %ebx
    sys(read, %rbx, $byte, $1)
    expect $1, %rax
    alarm_every 0
    print signals
    exit
end _start

function tick
    incq signals
    cmpq $5, signals
    jne 1f
    mov pipe_ends + 4, %edi
    sys(write, , $byte, $1)
1:  ret
end tick
