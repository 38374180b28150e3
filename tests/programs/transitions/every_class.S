// Each row of the state machine, within one block and across blocks.
// @needs avx
// @penalties 2 * 2, 2 * 1, 2 * 4
#include "asm.h"

reserve vector, 32

.macro sequence between:vararg
.irp instruction, "vaddps %xmm0, %xmm1, %xmm2", "vmovaps %ymm0, vector", "addps %xmm0, %xmm1"
    // Neither of the first two makes the state dirty.
    \instruction
    \between
.endr
.irp instruction, "vxorps %ymm0, %ymm0, %ymm0", "paddb %mm0, %mm1", "addps %xmm0, %xmm1", "inc %rax", "movq %xmm0, %rax"
    // One save, and two slow instructions.
    \instruction
    \between
.endr
.irp instruction, "vaddps %xmm0, %xmm1, %xmm2", "vaddps %xmm0, %xmm1, %xmm2", "pxor %xmm0, %xmm0", "pxor %xmm0, %xmm0"
    // One fetch, then the same again.
    \instruction
    \between
.endr
.irp instruction, vzeroupper, "vaddps %xmm0, %xmm1, %xmm2", "vxorps %ymm0, %ymm0, %ymm0", vzeroall, "addps %xmm0, %xmm1"
    \instruction
    \between
.endr
.endm

function _start
    sequence nop
    sequence jmp . + 2
    exit
end _start
