// The instructions that read and write the FS and GS bases, and loads of the GS selector.
// @needs fsgsbase
#include "asm.h"

function _start
    mov $cell, %eax
    wrgsbase %rax
    wrfsbase %rax
    sys(brk, $0)
    rdgsbase %rcx
    expect $cell, %rcx
    rdfsbase %rcx
    expect $cell, %rcx
    expect $42, %gs:0
    expect $42, %fs:0
    mov $-1, %rcx
    rdgsbase %ecx
    expect $cell, %rcx

    // The user data segment has base zero.
    mov %ss, %eax
    mov %eax, %gs
    expect $42, %gs:cell
    mov %gs, %ecx
    expect %rax, %rcx
    push %gs
    pop %gs
    call 1f
    exit
1:  ret
end _start

    .data
cell:
    .quad 42
