// Each round calls `outer`, which calls `leaf` twice. A call stores and a return loads.
// @instructions 1 + 1000 * (3 + 3 + 2 * 2) + 2 + 3
// @branches 1000 * (2 + 3 + 2) + 1
// @conditional_branches 1000 + 1
// @loads 1000 * 3
// @stores 1000 * 3
// @function _start 1 + 1000 * 3 + 2 + 3
// @function outer 1000 * 3
// @function leaf 2000 * 2
#include "asm.h"

function _start
    repeat 1000
    call outer
    again
    expect $2000, %rbx
    exit
end _start

function outer
    call leaf
    call leaf
    ret
end outer

function leaf
    inc %rbx
    ret
end leaf
