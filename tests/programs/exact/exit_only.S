// The smallest program: the exit call counts.
// @instructions 3
// @branches 0
// @conditional_branches 0
// @loads 0
// @stores 0
// @status 7
#include "asm.h"

function _start
    exit $7
end _start
