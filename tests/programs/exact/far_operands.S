// Code far from any cache reads, writes, calls and jumps through RIP-relative operands. A round runs the first 7
// instructions there, the last 2, the jump, and the last 2 again.
// @instructions 8 + 8 + 4 + 1 + 1 + 100 * (1 + 7 + 2 + 1 + 2 + 2) + 2 + 3
#include "asm.h"

#define AREA 0x200000000000
#define CELL far + PAGE(%rip)
#define POINTER far + PAGE + 8(%rip)

function _start
    map_at AREA, PAGE, PROT_RWX
    map_at (AREA + PAGE), PAGE, PROT_RW
    copy far, far_end, AREA
    mov $AREA, %rbp
    repeat 100
    call *%rbp
    again
    expect $400, PAGE(%rbp)
    exit

far:
    mov CELL, %rax
    inc %rax
    mov %rax, CELL
    addq $1, CELL
    lea 1f(%rip), %rcx
    mov %rcx, POINTER
    call *POINTER
    jmp *POINTER
1:  incq CELL
    ret
far_end:
end _start
