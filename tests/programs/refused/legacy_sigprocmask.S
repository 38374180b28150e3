// A signal call through the 32-bit gate.
// @message 0x80
#include "asm.h"

function _start
    mov $175, %eax
    mov $8, %esi
    int $0x80
    exit
end _start
