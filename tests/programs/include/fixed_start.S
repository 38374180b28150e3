// An entry point that moves a static C program to a stack of its own, with one fixed argument and no environment.
// The C library's string routines take paths that depend on alignment, so two runs have the same count only if
// their stacks are laid out alike.
#include "asm.h"

#define AT_PLATFORM 15
#define AT_EXECFN 31

reserve stack, (1 << 20), PAGE
reserve vectors, PAGE

function fixed_start
    mov (%rsp), %rax
    lea 16(%rsp,%rax,8), %rsi
    // The environment's length must not matter either: one REP instruction finds its end.
    mov %rsi, %rdi
    xor %eax, %eax
    mov $-1, %rcx
    repne scasq
    mov %rdi, %rsi

    mov $vectors, %esp
    movq $1, (%rsp)
    movq $name, 8(%rsp)
    lea 32(%rsp), %rdi
    mov $name, %r8d
    mov $platform, %r9d
1:  mov (%rsi), %rax
    mov 8(%rsi), %rcx
    cmp $AT_EXECFN, %rax
    cmove %r8, %rcx
    cmp $AT_PLATFORM, %rax
    cmove %r9, %rcx
    mov %rax, (%rdi)
    mov %rcx, 8(%rdi)
    add $16, %rsi
    add $16, %rdi
    test %rax, %rax
    jnz 1b
    jmp _start
end fixed_start

    .data
name:
    .asciz "program"
platform:
    .asciz "x86_64"

    .section .note.GNU-stack, "", @progbits
