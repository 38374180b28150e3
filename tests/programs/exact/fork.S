// Work before a fork counts once, and the child starts after the call.
// @instructions (201 + 4 + 6 + 3) + (2 + 601 + 3)
// @processes 1 of 201 + 4 + 6 + 3
// @processes 1 of 2 + 601 + 3
#include "asm.h"

function _start
    repeat 100
    again
    sys(fork)
    test %eax, %eax
    jz child
    reap
    exit
child:
    repeat 300
    again
    exit
end _start
