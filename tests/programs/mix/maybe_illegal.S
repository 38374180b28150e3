// Without AVX-512 the masked instruction faults, at its own address and with RAX as it was.
#include "asm.h"

function _start
    handle SIGILL, check
    mov $12345, %eax
masked:
    vaddps %zmm2, %zmm1, %zmm0{%k1}
    expect $12345, %rax
    exit
end _start

function check
    expect $masked, UC_RIP(%rdx)
    addq $6, UC_RIP(%rdx)
    ret
end check
