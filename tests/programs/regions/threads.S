// Threads that begin between the marks count to their end, though their parent has stopped.
// @options --markers
// @threads 1 of 2 + 4 * (10 + 2)
// @threads 4 of 2 + 1 + 100_000 * 2 + 3
// @instructions (2 + 4 * (10 + 2)) + 4 * (2 + 1 + 100_000 * 2 + 3)
#include "asm.h"

function _start
    ssc_mark 0x111
    start_threads 4, worker
    ssc_mark 0x222
    join_threads 4
    exit
end _start

function worker
    repeat 100000
    again
    sys(exit, $0)
end worker
