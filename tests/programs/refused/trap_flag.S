// The program single-steps itself.
// @message step
#include "asm.h"

function _start
    handle SIGTRAP, return
    push $0x302
    popf
    nop
    nop
    exit
return:
    ret
end _start
