// Threads share their lines, and a forked child has its own. The first thread stores a line for each of the others.
// @lines_loaded 100 + 100
// @lines_stored 4
// @threads 6 of 100
#include "asm.h"

reserve cells, (100 * 64)

.macro load_all
    mov $cells, %esi
    repeat 100
    mov (%rsi), %eax
    add $64, %rsi
    again
.endm

function _start
    load_all
    start_threads 4, worker
    join_threads 4
    sys(fork)
    test %eax, %eax
    jz worker
    reap
    exit
end _start

function worker
    load_all
    sys(exit, $0)
end worker
