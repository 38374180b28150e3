// One thread's marks switch a worker that is already spinning in translated code.
// @options --markers --all-threads
// @function work 1 + 1000 * 2 + 1
#include "asm.h"

    reserve phase, 8

.macro await value
1:  pause
    cmpq $\value, phase
    jne 1b
.endm

function _start
    start_threads 1, worker
    await 1
    ssc_mark 0x111
    movq $2, phase
    await 3
    ssc_mark 0x222
    movq $4, phase
    join_threads 1
    exit
end _start

function worker
.irp step, 0, 2, 4
    await \step
    call work
    incq phase
.endr
    sys(exit, $0)
end worker

function work
    repeat 1000
    again
    ret
end work
