// Only what is touched between the marks counts, even if it was touched before them.
// @options --markers
// @lines_loaded 10 + 5
// @lines_stored 0
#include "asm.h"

reserve cells, (100 * 64)

.macro load_lines first, count
    mov $(cells + \first * 64), %esi
    repeat \count
    mov (%rsi), %eax
    add $64, %rsi
    again
.endm

function _start
    load_lines 0, 50
    ssc_mark 0x111
    load_lines 0, 10
    ssc_mark 0x222
    load_lines 50, 50
    mov %eax, cells
    ssc_mark 0x111
    load_lines 5, 5
    load_lines 95, 5
    ssc_mark 0x222
    exit
end _start
