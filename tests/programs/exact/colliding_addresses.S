// Eight copies of one stretch lie 64 KiB apart, so their return addresses, call targets and jump targets agree in
// the low 16 bits. Each copy runs 8 instructions and adds its own number.
// @instructions 1 + 100 * (1 + 8 * 8 + 2) + 2 + 3
#include "asm.h"

function _start
    repeat 100
    jmp 1f
.irp number, 1, 2, 3, 4, 5, 6, 7, 8
    .balign 0x10000
1:  lea 2f(%rip), %rax
    call *%rax
    add $\number, %rbx
    lea 1f(%rip), %rax
    jmp *%rax
2:  add $(\number * 100), %rbx
    nop
    ret
.endr
1:  again
    expect $(100 * 36 * 101), %rbx
    exit
end _start
