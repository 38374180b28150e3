// Jumps of every kind, system calls and signals leave the 128 bytes below the stack pointer alone.
#include "asm.h"

function _start
    handle SIGTRAP, return
    mov $16, %ecx
1:  neg %rcx
    mov %rcx, (%rsp,%rcx,8)
    neg %rcx
    loop 1b

    repeat 3
    mov $1f, %eax
    jmp *%rax
1:  jmp *pointer(%rip)
pointed:
    sys(getpid)
    sys(brk, $0)
    xor %eax, %eax
    cpuid
    int3
    again

    mov $-16, %rcx
1:  cmp %rcx, (%rsp,%rcx,8)
    jne wrong
    inc %rcx
    jnz 1b
    exit
wrong:
    ud2
return:
    ret
end _start

    .data
pointer:
    .quad pointed
