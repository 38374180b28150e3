// Masked accesses move only their active lanes. One that faults and runs again is tallied once.
// @needs avx2
// @instructions 3 + 4 + 2 + 2 + 3 + (6 + 5 + 1 + 8) + 3
// @json totals/active_lanes (3 + 5 + 1 + 2) + 2 + 3 + (12 + 4) + 5
// @json totals/bytes_read 32 + (3 * 4 + 5 * 4 + 1 * 8) + 2 * 4 + 3 * 4 + 8
// @json totals/bytes_written 2 * 8 + (12 + 4) + 5 * 4
#include "asm.h"

reserve memory, PAGE, PAGE
reserve locked_page, PAGE, PAGE
    .data
signs:
    .long -1, 0, -1, -1, -1, -1, 0, 0

function _start
    mov $memory, %edi
    vmovdqu signs, %ymm9
    vpxor %xmm2, %xmm2, %xmm2

    vmaskmovps (%rdi), %xmm9, %xmm0
    vpmaskmovd (%rdi), %ymm9, %ymm0
    vpmaskmovq (%rdi), %xmm9, %xmm0
    vmaskmovpd %ymm0, %ymm9, (%rdi)

    // Two indices leave the third lane of the mask unused.
    vpcmpeqd %xmm3, %xmm3, %xmm3
    vpgatherqd %xmm3, (%rdi, %xmm2), %xmm0
    vmovdqa %xmm9, %xmm3
    vpgatherdd %xmm3, (%rdi, %xmm2), %xmm0

    maskmovdqu %xmm9, %xmm0
    movdq2q %xmm9, %mm1
    maskmovq %mm1, %mm0

    handle SIGSEGV, unlock
    sys(mprotect, $locked_page, $PAGE, $0)
    vmaskmovps %ymm0, %ymm9, locked_page
    exit
end _start

function unlock
    sys(mprotect, $locked_page, $PAGE, $PROT_RW)
    ret
end unlock
