// 2,000 threads are alive at once: none passes the gate until the last has started.
// @instructions (2 + 2000 * 12) + (1 + 5) + (2 + 2000 * 9) + 3 + 2000 * (2 + 6 + 1 + 1000 * 2 + 3)
// @threads 1 of (2 + 2000 * 12) + (1 + 5) + (2 + 2000 * 9) + 3
// @threads 2000 of 2 + 6 + 1 + 1000 * 2 + 3
#include "asm.h"

#define FUTEX_WAKE 1

reserve gate, 4

function _start
    start_threads 2000, worker
    movl $1, gate
    sys(futex, $gate, $FUTEX_WAKE, $2000)
    join_threads 2000
    exit
end _start

function worker
    sys(futex, $gate, $FUTEX_WAIT, $0, $0)
    repeat 1000
    again
    sys(exit, $0)
end worker
