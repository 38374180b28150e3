// Misses and mispredictions that can be worked out by hand, for the default models.
#include "asm.h"

reserve small, 16384, PAGE
reserve large, 65536, PAGE
reserve conflicting, (9 * PAGE), PAGE
reserve stack, 64

function _start
    mov $(stack + 64), %esp
    call fits
    call overflows
    call outer
    call guesses
    exit
end _start

// 256 lines, 10 times: each misses once.
function fits
    repeat 10
    mov $small, %esi
1:  mov (%rsi), %eax
    add $64, %rsi
    cmp $(small + 16384), %rsi
    jne 1b
    again
    ret
end fits

// 1,024 lines, 10 times: all miss the first level, and the last once. Then the return address is gone too.
function overflows
    repeat 10
    mov $large, %edi
1:  mov %eax, (%rdi)
    add $64, %rdi
    cmp $(large + 65536), %rdi
    jne 1b
    again
    ret
end overflows

// Its first call has 8 lines in one set, which fit, and its second 9, which never do.
function outer
    mov $8, %edx
    call conflicts
    call inner
    ret
end outer

function inner
    mov $9, %edx
    call conflicts
    ret
end inner

function conflicts
    repeat 100
    mov $(conflicting + 2048), %esi
    mov %edx, %ecx
1:  mov (%rsi), %eax
    add $PAGE, %rsi
    loop 1b
    again
    ret
end conflicts

// One indirect jump always goes to one place, and the other to two in turn.
function guesses
    mov $1f, %eax
    mov $2f, %ecx
    mov $3f, %edx
    repeat 1000
    jmp *%rax
1:  xchg %rcx, %rdx
    jmp *%rcx
2:  nop
3:  again
    ret
end guesses
