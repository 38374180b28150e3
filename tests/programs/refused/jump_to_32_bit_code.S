// @message 32-bit
#include "asm.h"

#define USER32_CS 0x23

function _start
    ljmp *target
    .code32
compatible:
    mov $1, %eax
    xor %ebx, %ebx
    int $0x80
end _start

    .data
target:
    .long compatible
    .word USER32_CS
