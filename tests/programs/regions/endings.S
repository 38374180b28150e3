// Named functions end by a tail call, and by a jump to an outer frame. A jump within the frame ends nothing.
// @options --function in_*
// @instructions 100 * ((1 + 2) + (3 + 2))
// @function leaf 100 * 2
// @function unwind 100 * 2
#include "asm.h"

function _start
    repeat 100
    call in_tail
    mov %rsp, %rbp
    mov $1f, %ebx
    call in_throw
    ud2
1:  again
    exit
end _start

function in_tail
    jmp leaf
end in_tail

function leaf
    nop
    ret
end leaf

function in_throw
    mov $1f, %eax
    jmp *%rax
1:  call unwind
end in_throw

function unwind
    mov %rbp, %rsp
    jmp *%rbx
end unwind
