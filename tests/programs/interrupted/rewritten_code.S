// Every round rewrites a function on an RWX page twice, and calls each version.
// @once 8 + 4 + 1
// @per_round 2 * (2 + 2) + 1
#include "rounds.S"

#define AREA 0x10000000

set_up:
    map_at AREA, PAGE, PROT_RWX
    copy template, template_end, AREA
    ret

stretch:
.irp value, 1, 2
    movl $\value, AREA + 1
    call AREA
.endr
    ret

template:
    mov $0, %eax
    ret
template_end:
