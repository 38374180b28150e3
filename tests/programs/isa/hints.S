// What an old processor runs although it lacks the extension, AVX2 behind a test of CPUID, and AVX2 that never runs.
// @needs avx2
#include "asm.h"

function _start
    endbr64
    tzcnt %eax, %ebx
    prefetchw (%rsp)
    rdsspq %rax
    mov $7, %eax
    xor %ecx, %ecx
    cpuid
    bt $5, %ebx
    jnc 1f
    vpaddd %ymm0, %ymm0, %ymm0
1:  test %rsp, %rsp
    jnz 2f
    vfmadd231ps %ymm0, %ymm0, %ymm0
2:  exit $7
end _start
