// Every round maps its code anew, so the call, the branch and the return all miss and enter the engine.
// @once 1
// @per_round 8 + 3 + 5 + 2 + (1 + 1 + 3) + 1
#include "rounds.S"

#define AREA 0x10000000

set_up:
    ret

stretch:
    map_at AREA, (2 * PAGE), PROT_RW
    // jmp far; near: pop %rax; inc %ebx; ret
    movl $(0xe9 | (PAGE - 5) << 8), AREA
    movl $0xc3c3ff58, AREA + 5
    // far: call near
    movq $(0xe8 | (5 - (PAGE + 5)) * 256), AREA + PAGE
    sys(mprotect, $AREA, $(2 * PAGE), $PROT_RX)
    mov $AREA, %eax
    call *%rax
    ret
