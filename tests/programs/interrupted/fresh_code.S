// Every round maps its code anew, so the call, the branch and the return all miss and enter the engine.
// @once 1
// @per_round 8 + 4 + 5 + 2 + (1 + 1 + 3) + 1
#include "rounds.S"

#define AREA 0x10000000

set_up:
    ret

stretch:
    map_at AREA, (2 * PAGE), PROT_RW
    copy fresh, fresh_end, AREA
    sys(mprotect, $AREA, $(2 * PAGE), $PROT_RX)
    mov $AREA, %eax
    call *%rax
    ret

fresh:
    jmp 2f
1:  pop %rax
    incq cell
    ret
    .skip PAGE
2:  call 1b
fresh_end:
