// The same bytes run as one MOV in even rounds, and from its second byte as two INCs in odd ones.
// @instructions 1 + 100 * (2 + 2) + 50 * 1 + 50 * 2 + 2 + 3
#include "asm.h"

function _start
    repeat 100
    test $1, %r15b
    jnz 1f + 1
1:  .byte 0xb8
    inc %ebx
    inc %ebx
    again
    expect $100, %rbx
    exit
end _start
