// Prefixes that change nothing: `rep ret`, `bnd`, `notrack`, branch hints, and the padded call of the TLS sequences.
// @instructions 2 + 100 * (3 + 3 + 1 + 1 + 3 + 3 + 2) + 3
// @branches 100 * (2 + 2 + 1 + 1 + 2 + 2 + 1)
// @conditional_branches 100 * 3
#include "asm.h"

function _start
    mov $2f, %ebx
    repeat 100
    call plain
    bnd call bounded
    bnd jmp 1f
1:  notrack jmp *%rbx
2:  xor %eax, %eax
    jnz,pt 3f
    jz,pn 3f
    ud2
3:  .byte 0x66, 0x66, 0x48
    call plain
    again
    exit
plain:
    endbr64
    rep ret
bounded:
    endbr64
    bnd ret
end _start
