// Each round writes its number into a function on an RWX page, then calls it.
// @instructions 8 + 4 + 1 + 1000 * (2 + 2 + 2 + 2) + 3
#include "asm.h"

#define AREA 0x10000000

function _start
    map_at AREA, PAGE, PROT_RWX
    copy template, template_end, AREA
    repeat 1000
    mov %r15d, AREA + 1
    call AREA
    expect %r15, %rax
    again
    exit
template:
    mov $0, %eax
    ret
template_end:
end _start
