// The lanes that a mask leaves out lie where nothing is mapped.
// @needs avx2
// @options --markers
#include "asm.h"

#define DATA 0x10000000

function _start
    map_at DATA, PAGE, PROT_RW
    copy first, last, DATA
    mov $DATA, %esi
    vmovdqu (%rsi), %xmm1
    vmovdqu 16(%rsi), %xmm2
    lea PAGE - 12(%rsi), %edi
    ssc_mark 0x111
    vpmaskmovd %xmm1, %xmm2, (%rdi)         // > vpmaskmovd [rdi], xmm2, xmm1 | write[0x10000ff4]=0x00000001 write[0x10000ffc]=0xfffffffc
    vpmaskmovd (%rdi), %xmm2, %xmm3         // > vpmaskmovd xmm3, xmm2, [rdi] | xmm3=0x00000000fffffffc_0000000000000001 read[0x10000ff4]=0x00000001 read[0x10000ffc]=0xfffffffc
    vpgatherdd %xmm2, 16(%rsi,%xmm1,4), %xmm4 // > vpgatherdd xmm4, [rsi+xmm1*4+0x10], xmm2 | xmm4=0x0000000000000001_0000000000000007 xmm2=0x0000000000000000_0000000000000000 read[0x10000014]=0x00000007 read[0x10000000]=0x00000001
    vpbroadcastb (%rsi), %ymm9              // > vpbroadcastb ymm9, [rsi] | ymm9=0x0101010101010101_0101010101010101_0101010101010101_0101010101010101 read[0x10000000]=0x01
    vzeroupper                              // > vzeroupper | ymm9=0x0000000000000000_0000000000000000_0101010101010101_0101010101010101
    movq (%rsi), %mm3                       // > movq mm3, [rsi] | mm3=0x4000000000000001 read[0x10000000]=0x4000000000000001
    ssc_mark 0x222
    exit
end _start

first:
    .long 1, 0x40000000, -4, 0x40000000
    .long -1, 7, -1, 0
last:
