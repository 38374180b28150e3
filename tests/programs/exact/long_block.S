// A straight run of 100 KB: longer than any limit on a block or a region.
// @instructions 1 + 3 * (25_000 + 2) + 2 + 3
#include "asm.h"

function _start
    repeat 3
    .rept 25000
    add $1, %rbx
    .endr
    again
    expect $75000, %rbx
    exit
end _start
