// A handler of 2 instructions runs after each kill call.
// @instructions 6 + 1 + 100 * (2 + 4 + (2 + 2) + 2) + 2 + 3
// @function note 100 * 2
#include "asm.h"

reserve signals, 8

function _start
    handle SIGUSR1, note
    repeat 100
    sys(getpid)
    sys(kill, %rax, $SIGUSR1)
    again
    expect $100, signals
    exit
end _start

function note
    incq signals(%rip)
    ret
end note
