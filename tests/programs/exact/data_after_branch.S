// Bytes that are no instruction follow a branch that is always taken and a call that never returns, and the last
// instruction touches an unmapped page.
// @instructions 8 + 4 + 4 + 2 + 1 + 2 + 3
#include "asm.h"

#define AREA 0x10000000

function _start
    map_at AREA, (2 * PAGE), PROT_RWX
    sys(munmap, $(AREA + PAGE), $PAGE)
    copy tail, tail_end, (AREA + PAGE - (tail_end - tail))
    xor %eax, %eax
    jz 1f
    .byte 0x06, 0xff, 0xff
1:  call 2f
    .byte 0x06, 0xff, 0xff
2:  mov $(AREA + PAGE - (tail_end - tail)), %eax
    jmp *%rax
tail:
    exit
tail_end:
end _start
