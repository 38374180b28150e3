// A process call through the 32-bit gate.
// @message 0x80
#include "asm.h"

function _start
    mov $2, %eax
    int $0x80
    exit
end _start
