// The difference of two answers is what ran between the queries, and the second query. Natively both are 0.
// @instructions 2 + 1 + (1 + 1000 * 2) + 2 + 2 + 2 + 3
#include "asm.h"

function _start
    xor %eax, %eax
    nopl 0x63616261(%rax)
    mov %rax, %rbx
    repeat 1000
    again
    xor %eax, %eax
    nopl 0x63616261(%rax)
    sub %rbx, %rax
    jz 1f
    expect $(1 + 1 + 1000 * 2 + 2), %rax
1:  exit
end _start
