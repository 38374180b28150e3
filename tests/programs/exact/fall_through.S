// One straight run of code belongs to two functions.
// @instructions 1 + 100 * (2 + 1 + 2) + 3
// @function _start 1 + 100 * 2
// @function second 100 * 3 + 3
#include "asm.h"

function _start
    repeat 100
    nop
    nop
end _start

function second
    nop
    again
    exit
end second
