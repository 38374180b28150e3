// getpid and exit through `int $0x80`, with their 32-bit numbers.
// @instructions 2 + 1 + 2 + 2 + 3
// @branches 1
// @status 5
#include "asm.h"

function _start
    sys(getpid)
    mov %rax, %rbp
    mov $20, %eax
    int $0x80
    expect %rbp, %rax
    mov $1, %eax
    mov $5, %ebx
    int $0x80
end _start
