// One instruction of each kind that the mix tells apart, in a loop.
// @needs avx2 fma
// @instructions 2 + 100 * (12 + 2) + 3
// @json totals/single_flops 100 * (1 + 4 + 8 * 2)
// @json totals/double_flops 100 * (2 + 1 * 2)
// @json totals/extended_flops 100
// @json totals/flops 100 * (21 + 4 + 1)
// @json totals/bytes_read 100 * (32 + 8 + 4 + 2)
// @json totals/bytes_written 100 * (16 + 2)
// @json mnemonics/vfmadd231ps 100
// @json mnemonics/mov 2 + 2
// @json extensions/FMA 200
// @json extensions/AVX2 100
// @json extensions/X87 300
// @json categories/floating_point 600
// @json categories/atomic 100
// @json vector_widths/256 200
// @json vector_widths/128 300
// @json vector_widths/scalar 300
// @json read_sizes/32 100
// @json write_sizes/2 100
// @json lengths/5 100 * 3 + 2
// @json blocks/0/executions 100
// @json blocks/0/instructions 100 * 14
// @json functions/0/flops 100 * 26
// @sde *elements_fp_single_1 100
// @sde *elements_fp_single_4 100
// @sde *elements_fp_single_8 100
// @sde *elements_fp_double_2 100
// @sde *elements_fp_double_1 200
// @sde *elements_i1_256 100
// @sde *mem-read-32 100
// @sde *mem-atomic 100
// @sde *mem 500
// @sde *avx256 200
// @sde *sse-scalar 200
// @sde *isa-ext-FMA 200
// @sde *category-COND_BR 100
// @sde *cond-branch-backward 100
// @sde VFMADD231PS_YMMqq_YMMqq_MEMqq 100
// @sde VFMADD231SD_XMMdq_XMMq_MEMq 100
// @sde INC_LOCK_MEMv 100
// @sde JNZ_RELBRb 100
// @sde *total 2 + 100 * 14 + 3
#include "asm.h"

reserve zeros, 64
reserve scratch, 64

function _start
    mov $zeros, %ebx
    repeat 100
    addss %xmm1, %xmm0
    mulps %xmm1, %xmm0
    vsubpd %xmm1, %xmm0, %xmm0
    vfmadd231ps (%rbx), %ymm1, %ymm0
    vfmadd231sd (%rbx), %xmm1, %xmm0
    comisd %xmm1, %xmm0
    vpxor %ymm2, %ymm2, %ymm2
    movaps %xmm0, 64(%rbx)
    flds (%rbx)
    fadd %st(0), %st
    fstp %st(0)
    lock incw 96(%rbx)
    again
    exit
end _start
