// A memory call through the 32-bit gate.
// @message 0x80
#include "asm.h"

function _start
    mov $125, %eax
    mov $_start, %ebx
    mov $PAGE, %ecx
    mov $PROT_RWX, %edx
    int $0x80
    exit
end _start
