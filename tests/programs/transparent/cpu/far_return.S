// IRETQ and a far return within 64-bit code: .NET and Wine restore contexts so, and others serialise with them.
#include "asm.h"

function _start
    mov %rsp, %rbx
    mov %ss, %eax
    push %rax
    push %rbx
    push $0x203
    mov %cs, %eax
    push %rax
    push $1f
    iretq
    ud2
1:  jc 1f
    ud2
1:  push %rax
    push $1f
    lretq
    ud2
1:  expect %rbx, %rsp
    exit
end _start
