// Five forms of indirect call in each round. Those through the stack read their target before they push.
// @instructions 4 + 1 + 100 * (5 + 5 * 2 + 2) + 2 + 3
// @branches 100 * (5 + 5 + 1) + 1
// @loads 100 * (3 + 5)
// @stores 1 + 100 * 5
#include "asm.h"

function _start
    mov $leaf, %eax
    mov $leaf, %ecx
    mov $pointer, %edx
    push %rax
    repeat 100
    call *%rax
    call *%rcx
    call *(%rdx)
    call *pointer(%rip)
    call *(%rsp)
    again
    expect $500, %rbx
    exit
end _start

function leaf
    inc %rbx
    ret
end leaf

    .data
pointer:
    .quad leaf
