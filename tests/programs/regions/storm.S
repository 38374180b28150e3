// Signals strike at any point of the way in and out. Their handler counts only when the thread was inside.
// @options --function inside
// @function inside 300_000 * 3
// @function _start 0
// @calls inside 300_000
#include "asm.h"

function _start
    handle SIGALRM, handler
    alarm_every 100
    repeat 300000
    stc
    mov %r15, %rcx
    call inside
    jnc 1f
    expect %r15, %rcx
    again
    exit
1:  ud2
end _start

function inside
    nop
    mov %rcx, %rdx
    ret
end inside

function handler
    ret
end handler
