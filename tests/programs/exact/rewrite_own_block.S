// A store changes a later instruction of the running block: to one two-byte NOP in even rounds and two one-byte
// NOPs in odd ones.
// @instructions 5 + 1 + 100 * (4 + 2) + 50 * 1 + 50 * 2 + 3
// @stores 100
#include "asm.h"

    .text
    .balign PAGE
function _start
    sys(mprotect, $_start, $PAGE, $PROT_RWX)
    repeat 100
    mov %r15d, %eax
    and $1, %eax
    movzwl variants(,%rax,2), %eax
    mov %ax, 1f(%rip)
1:  ud2
    again
    exit
end _start

    .data
variants:
    .byte 0x66, 0x90, 0x90, 0x90
