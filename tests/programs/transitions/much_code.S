// A small code cache is flushed between the instruction that dirties the state and those that pay.
// @needs avx
// @penalties 1, 1, 5000
#include "asm.h"

function _start
    vxorps %ymm0, %ymm0, %ymm0
.rept 5000
    addps %xmm0, %xmm1
    jmp . + 2
.endr
    vaddps %xmm0, %xmm1, %xmm2
    exit
end _start
