// A handler on a signal stack above the named function's frame returns without ending the region.
// @options --function inside
// @instructions 5 * (2 + 4 + (3 + 2) + 2)
// @function leaf 5
#include "asm.h"

    .data
stack:
    .quad 0, 0, 0x10000

function _start
    sub $0x10000, %rsp
    mov %rsp, stack
    sys(sigaltstack, $stack, $0)
    handle SIGUSR1, handler, SA_ONSTACK
    repeat 5
    call inside
    again
    exit
end _start

function inside
    sys(getpid)
    sys(kill, %rax, $SIGUSR1)
    nop
    ret
end inside

function handler
    call leaf
    ret
end handler

function leaf
    ret
end leaf
