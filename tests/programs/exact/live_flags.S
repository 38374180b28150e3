// Blocks in which no flag and no register is dead, so a counter has to spill. Carry and overflow cross all of them.
// @instructions 1 + 100 * (2 + 1 + 2 + 1 + 3 + 2 + 3 + 2) + 3
#include "asm.h"

function _start
    repeat 100
    mov $0x80, %al
    add %al, %al
    jmp 1f
1:  jnc wrong
    jno wrong
    jnz wrong
    // A shift by zero and an empty REP compare leave the flags alone.
    mov $0, %ecx
    shl %cl, %rbx
    jnc wrong
    repe cmpsb
    jno wrong
    // INC leaves the carry alone.
    inc %rbx
    jmp 1f
1:  jnc wrong
    again
    exit
wrong:
    ud2
end _start
