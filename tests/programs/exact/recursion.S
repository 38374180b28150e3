// Far deeper than the processor's return predictor: 100,000 frames of four instructions and a last one of three.
// @instructions 2 + 100_000 * 4 + 3 + 3
// @function descend 100_000 * 4 + 3
#include "asm.h"

function _start
    mov $100001, %ecx
    call descend
    exit
end _start

function descend
    dec %ecx
    jz 1f
    call descend
1:  ret
end descend
