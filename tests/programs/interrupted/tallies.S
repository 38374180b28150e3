// The instructions that `mix` tallies, with every flag live.
// @needs avx2
// @once 3
// @per_round 3 + 4 + 2 + 3 + 1
// @tallied rep_iterations 2 + 1
// @tallied active_lanes 3 + 3
#include "rounds.S"

    .data
signs:
    .long -1, 0, -1, -1

function set_up
    vmovdqu signs, %xmm1
    vpxor %xmm2, %xmm2, %xmm2
    ret
end set_up

function stretch
    mov $cell, %edi
    mov $2, %ecx
    rep stosb

    mov $signs, %edi
    mov $0xff, %eax
    mov $9, %ecx
    repne scasb

    mov $signs, %eax
    vmaskmovps (%rax), %xmm1, %xmm0

    vmovdqa %xmm1, %xmm3
    mov $signs, %edx
    vpgatherdd %xmm3, (%rdx, %xmm2), %xmm0
    ret
end stretch
