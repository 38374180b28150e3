// Two threads run a loop whose branches are learnt, turn round, and are learnt again. Counters lie on both sides of them.
// @instructions (2 + 2 * 12 + 2 + 2 * 9 + 3) + 2 * (2 + 3 * 2 + 3) + 2 * 3 * 700_000 * (3 + 4) + 2 * 700_000 * (2 * 2 + 3)
// @function step 2 * 3 * 700_000 * 4 + 2 * 700_000 * (2 * 2 + 3)
#include "asm.h"

function _start
    start_threads 2, worker
    join_threads 2
    exit
end _start

function worker
.irp side, 0, 1, 0
    mov $\side, %ecx
    repeat 700000
    call step
    again
.endr
    sys(exit, $0)
end worker

// 4 instructions, and 2 more for side 0 or 3 more for side 1.
function step
    test %ecx, %ecx
    jnz 1f
    nop
    jmp 2f
1:  nop
    cmp $2, %ecx
    je 3f
2:  nop
    ret
3:  ud2
end step
