// A jump table sends 250 rounds to each of four cases, of 2, 3, 4 and 5 instructions.
// @instructions 2 + 1000 * (3 + 2) + 250 * (2 + 3 + 4 + 5) + 2 + 3
// @branches 1000 * 3 + 1
// @conditional_branches 1000 + 1
// @loads 1000
// @stores 0
#include "asm.h"

function _start
    mov $next, %ebp
    repeat 1000
    mov %r15d, %eax
    and $3, %eax
    jmp *table(,%rax,8)
next:
    again
    expect $(250 * 10), %rbx
    exit

.irp additions, 1, 2, 3, 4
case\additions:
    .rept \additions
    inc %rbx
    .endr
    jmp *%rbp
.endr
end _start

    .data
table:
    .quad case1, case2, case3, case4
