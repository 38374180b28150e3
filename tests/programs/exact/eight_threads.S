// Eight threads run one loop at the same time, and the first thread joins them.
// @instructions (2 + 8 * (10 + 2) + 2 + 8 * (7 + 2) + 3) + 8 * (2 + 1 + 1_000_000 * 4 + 3)
// @threads 1 of 2 + 8 * (10 + 2) + 2 + 8 * (7 + 2) + 3
// @threads 8 of 2 + 1 + 1_000_000 * 4 + 3
// @function leaf 8 * 1_000_000
#include "asm.h"

function _start
    start_threads 8, worker
    join_threads 8
    exit
end _start

function worker
    repeat 1000000
    call leaf
    again
    sys(exit, $0)
end worker

function leaf
    ret
end leaf
