// Runs of legacy SSE and of AVX instructions, which `transitions` follows with code of its own.
// @needs avx
// @once 1
// @per_round 11
// @penalties 2, 1, 4
#include "rounds.S"

set_up:
    ret

stretch:
    vxorps %ymm0, %ymm0, %ymm0
    vxorps %ymm1, %ymm1, %ymm1
    movq %rcx, %xmm0
    inc %rcx
    paddq %xmm0, %xmm0
    movq %xmm0, %rax
    vmovq %rax, %xmm1
    movq %xmm1, %rcx
    vzeroupper
    pxor %xmm0, %xmm0
    ret
