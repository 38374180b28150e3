// The example in Intel SDE's manual. The store fetches the upper halves back, and leaves them dirty for the end.
// @needs avx
// @penalties 100 + 1, 100, 100 + 1
// @site avx_to_sse _start _start 101
#include "asm.h"

reserve vector, 32

function _start
    repeat 100
    vmovaps vector, %ymm1
    vmovaps vector, %ymm2
    addps %xmm1, %xmm2
    vmovaps %ymm2, vector
    again
    addps %xmm1, %xmm2
    exit
end _start
