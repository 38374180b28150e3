// Go keeps its frame pointer in the word below a return slot while it calls a routine that others call as usual.
// @instructions 1 + 100 * (1 + 2 + 1 + 2 + 1 + 2 + 1 + 2 + 2) + 3
// @function routine 200 * 2
#include "asm.h"

function _start
    repeat 100
    call routine
    mov $42, %ebp
    mov %rbp, -16(%rsp)
    lea -16(%rsp), %rbp
    call routine
    mov (%rbp), %rbp
    expect $42, %rbp
    again
    exit
end _start

function routine
    inc %rbx
    ret
end routine
