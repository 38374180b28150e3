// `ret imm16` drops the arguments, by a small amount and by one that is negative as a signed 16-bit number.
// @instructions 1 + 1 + 100 * (4 + 3 + 2) + 2 + 3
// @branches 100 * 5 + 1
// @loads 100 * 2
// @stores 100 * 4
#include "asm.h"

function _start
    mov %rsp, %rbp
    repeat 100
    push %rax
    push %rax
    call drop_16
    sub $0x8008, %rsp
    call drop_many
    again
    expect %rbp, %rsp
    exit
drop_16:
    ret $16
drop_many:
    ret $0x8008
end _start
