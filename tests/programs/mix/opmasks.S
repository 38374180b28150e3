// AVX-512 masks. Of k1, the lowest 1, 2, 8, 16, 32 and 64 bits hold 1, 1, 3, 5, 9 and 13 ones.
// @needs avx512f avx512bw avx512vl
// @instructions 4 + 9 + 3
// @json totals/single_flops 5 * 2 + 16 * 2 + 1
// @json totals/double_flops 3 + 1
// @json totals/active_lanes 5 + 1 + 3 + 1 + 9 + 13 + 5 + 13
// @json totals/bytes_read 3 * 8 + 13
// @json totals/bytes_written 5 * 4
// @sde *elements_fp_single_16 1
// @sde *elements_fp_single_16_masked 1
// @sde *elements_fp_double_8_masked 1
#include "asm.h"

reserve memory, 64

function _start
    mov $memory, %edi
    mov $0xf0000000000f3031, %rax
    kmovq %rax, %k1
    kmovq %rax, %k7

    vfmadd231ps %zmm2, %zmm1, %zmm0{%k1}
    vfmadd231ps %zmm2, %zmm1, %zmm0
    vaddss %xmm2, %xmm1, %xmm0{%k1}
    vmulpd (%rdi), %zmm1, %zmm0{%k7}{z}
    vsubpd %xmm2, %xmm1, %xmm0{%k1}
    vpaddw %zmm2, %zmm1, %zmm0{%k1}
    vmovdqu8 (%rdi), %zmm0{%k1}{z}
    vmovups %zmm0, (%rdi){%k7}
    // It replaces its own mask.
    vpcmpneqb %zmm1, %zmm1, %k1{%k1}
    exit
end _start
