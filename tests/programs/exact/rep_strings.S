// A REP instruction counts once, whether it runs 0, 1 or 50 times.
// @instructions 3 * 3 + 4 + (4 + 2) + (4 + 2) + 3
// @branches 2
// @loads 3
// @stores 3 + 1
#include "asm.h"

reserve first, 64
reserve second, 64

function _start
.irp length, 0, 1, 50
    mov $first, %edi
    mov $\length, %ecx
    rep stosb
.endr
    copy first, first + 50, second

    mov $first, %esi
    mov $second, %edi
    mov $50, %ecx
    repe cmpsb
    expect $0, %rcx

    mov $first, %edi
    mov $1, %al
    mov $20, %ecx
    repne scasb
    expect $(first + 20), %rdi
    exit
end _start
