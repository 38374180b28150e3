// Gathers and masked moves touch the lines of their active lanes. One line of each table is loaded too.
// @needs avx2
// @lines_loaded 4 + 6 + 2 + 1 + 2
// @lines_stored 1 + 1 + 1
#include "asm.h"

reserve cells, (200 * 64)
reserve open_page, PAGE, PAGE
reserve locked_page, PAGE, PAGE

    .data
    .balign 64
narrow:
    .long -64, 0, 64, 128, 192, 256, 320, 384
    .long -1, -1, 0, -1, -1, 0, -1, -1
wide:
    .quad 10, 20, 30, 40
    .quad 0, -1, -1, 0
upper_half:
    .long 0, 0, 0, 0, -1, -1, -1, -1
first_byte:
    .byte 0x80
    .balign 64
across:
    .long -256, -128, 0, -512

function _start
    // Six lanes of eight.
    mov $(cells + 64), %ebx
    vmovdqu narrow, %ymm1
    vmovdqu narrow + 32, %ymm2
    vpgatherdd %ymm2, (%rbx, %ymm1, 1), %ymm0
    // Two of four.
    vmovdqu wide, %ymm9
    vpsllq $3, %ymm9, %ymm9
    vmovdqu wide + 32, %ymm10
    vgatherqpd %ymm10, cells + 20 * 64(, %ymm9, 8), %ymm0

    // Each of these spans two lines, and touches one or none.
    vmovdqu upper_half, %ymm3
    vmaskmovps cells + 100 * 64 - 16, %ymm3, %ymm0
    vpmaskmovq %ymm0, %ymm3, cells + 110 * 64 - 16
    vpxor %ymm4, %ymm4, %ymm4
    vmaskmovps cells + 120 * 64 - 16, %ymm4, %ymm0
    vmaskmovps %ymm0, %ymm4, cells + 130 * 64 - 16
    vmovdqu first_byte, %xmm5
    mov $(cells + 140 * 64 - 1), %edi
    maskmovdqu %xmm5, %xmm0
    movq first_byte, %mm1
    mov $(cells + 150 * 64 - 1), %edi
    maskmovq %mm1, %mm0

    // Two lanes come before the one that faults.
    handle SIGSEGV, leave
    sys(mprotect, $locked_page, $PAGE, $0)
    vmovdqu across, %xmm1
    vpcmpeqd %xmm2, %xmm2, %xmm2
    vpgatherdd %xmm2, locked_page(, %xmm1, 1), %xmm0
    ud2
leave:
    exit
end _start
