// The state is kept outside a region too, but only the penalties inside count.
// @needs avx
// @options --function inside
// @penalties 10, 0, 10
// @site avx_to_sse _start inside 10
#include "asm.h"

function _start
    repeat 10
    vxorps %ymm0, %ymm0, %ymm0
    call inside
    vxorps %ymm0, %ymm0, %ymm0
    addps %xmm0, %xmm1
    again
    exit
end _start

function inside
    addps %xmm0, %xmm1
    ret
end inside
