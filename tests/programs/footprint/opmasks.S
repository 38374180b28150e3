// The masks, scatters and compressing stores of AVX-512. The one line of indices is loaded too.
// @needs avx512f avx512bw
// @lines_loaded 1 + 1 + 3
// @lines_stored 1 + 3 + 1
#include "asm.h"

reserve cells, (200 * 64)

    .data
    .balign 64
indices:
    .long 0, 64, 128, 192, 256, 320, 384, 448, 512, 576, 640, 704, 768, 832, 896, 960

function _start
    // The last byte alone, which is in the second line.
    mov $(1 << 63), %rax
    kmovq %rax, %k1
    vmovdqu8 cells + 32, %zmm0{%k1}
    vmovdqu8 %zmm0, cells + 10 * 64 + 32{%k1}

    // Lanes 0, 4 and 15.
    mov $cells, %ebx
    mov $0x8011, %eax
    vmovdqu32 indices, %zmm17
    kmovw %eax, %k2
    vpgatherdd 20 * 64(%rbx, %zmm17, 1), %zmm0{%k2}
    kmovw %eax, %k2
    vpscatterdd %zmm0, 40 * 64(%rbx, %zmm17, 1){%k2}
    // Twelve bytes, up to the end of a line.
    kmovw %eax, %k2
    vpcompressd %zmm0, 61 * 64 - 12(%rbx){%k2}
    exit
end _start
