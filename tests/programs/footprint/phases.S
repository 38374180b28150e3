// Two phases of 5 * 2^20 instructions each: one goes round 64 lines, the other round 1,024 more.
// @lines_loaded 64 + 1024
#include "asm.h"

reserve cells, (1088 * 64), PAGE

function _start
.irp lines, 64, 1024
    mov $(cells + (\lines / 1024) * 64 * 64), %ebx
    mov $(64 << 20), %ecx
1:  mov %ecx, %eax
    and $(\lines * 64 - 1), %eax
    mov (%rbx, %rax), %eax
    sub $64, %ecx
    jnz 1b
.endr
    exit
end _start
