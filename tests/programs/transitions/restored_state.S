// XRSTOR brings back a dirty state or a clean one, if it is asked for the upper halves at all.
// @needs avx xsave
// @penalties 1 + 0 + 1, 0, 1 + 0 + 1
// @site avx_to_sse restore _start 1
// @site avx_to_sse dirty _start 1
#include "asm.h"

#define SSE_STATE 3
#define AVX_STATE 7

reserve clean_state, PAGE
reserve dirty_state, PAGE

.macro load area, components
    mov $\area, %edi
    mov $\components, %eax
    call restore
.endm

function _start
    mov $AVX_STATE, %eax
    xor %edx, %edx
    xsave clean_state
    call dirty
    xsave dirty_state
    vzeroupper

    load dirty_state, AVX_STATE
    addps %xmm0, %xmm1

    load clean_state, AVX_STATE
    addps %xmm0, %xmm1

    call dirty
    load clean_state, SSE_STATE
    addps %xmm0, %xmm1
    exit
end _start

function dirty
    vcmpeqps %ymm5, %ymm5, %ymm6
    ret
end dirty

function restore
    xrstor (%rdi)
    ret
end restore
