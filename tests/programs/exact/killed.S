// SIGKILL leaves no chance to write anything out. It comes in a system call, so the count is still exact.
// @instructions 1 + 100 * 2 + 2 + 4
// @status 137
#include "asm.h"

function _start
    repeat 100
    again
    sys(getpid)
    sys(kill, %rax, $SIGKILL)
    ud2
end _start
