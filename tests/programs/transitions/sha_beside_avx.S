// SHA instructions have no VEX form. The second loop cleans up first, and pays nothing.
// @needs avx sha_ni
// @penalties 1000, 999, 1000
// @site avx_to_sse dirty hash 1000
// @site sse_to_avx dirty dirty 999
// @site sse_while_dirty dirty hash 1000
#include "asm.h"

function _start
    repeat 1000
    call dirty
    call hash
    again
    vzeroupper
    repeat 1000
    call dirty
    vzeroupper
    call hash
    again
    exit
end _start

function dirty
    vaddps %ymm0, %ymm1, %ymm2
    ret
end dirty

function hash
    sha1msg1 %xmm3, %xmm4
    ret
end hash
