// One instruction, a million rounds of two, and three to exit.
// @instructions 1 + 1_000_000 * 2 + 3
// @branches 1_000_000
// @conditional_branches 1_000_000
// @loads 0
// @stores 0
// @function _start 2_000_004
#include "asm.h"

function _start
    repeat 1000000
    again
    exit
end _start
