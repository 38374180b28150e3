// The difference of two answers is what ran between the queries, and the second query. Natively both are 0.
// @instructions 2 + 1 + (1 + 1000 * 2) + 2 + 4 + 2 + 3
#include "asm.h"

#define EXPECTED (1 + 1 + 1000 * 2 + 2)

function _start
    xor %eax, %eax
    nopl 0x63616261(%rax)
    mov %rax, %rbx
    repeat 1000
    again
    xor %eax, %eax
    nopl 0x63616261(%rax)
    sub %rbx, %rax
    mov $EXPECTED, %ecx
    test %rbx, %rbx
    cmovz %rcx, %rax
    expect %rcx, %rax
    exit
end _start
