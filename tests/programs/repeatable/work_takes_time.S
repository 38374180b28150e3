// Exits with the number of rounds that it took for the time stamp counter to jump: 10^9 instructions are 100 rounds of
// 1,250,000 * 8 and a few.
// @status 100
#include "asm.h"

function _start
    xor %ebx, %ebx
    rdtsc
1:  mov %eax, %r14d
    repeat 1250000
    // Either way, 6 instructions.
    test $7, %r15b
    jz 2f
    nop
    test $1, %r15b
    jz 3f
    jmp 4f
2:  nop
    nop
    nop
3:  nop
4:  again
    inc %ebx
    rdtsc
    mov %eax, %ecx
    sub %r14d, %ecx
    cmp $100000000, %ecx
    jb 1b
    exit %rbx
end _start
