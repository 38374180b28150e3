// A branch that cannot read its target or push its return address does not count; one that completes and lands on
// an unmapped page does. Each case sets where to resume (1), and the handler takes 3 + 2.
// @instructions 4 + 6 + 1 + 1 + 10 * (7 * (1 + 5) + 2 + (1 + 1 + 2) + 2) + 3
#include "asm.h"

reserve signal_stack, (16 * PAGE)

.macro faults first, second
    mov $1f, %ebx
    \first
    \second
    ud2
1:
.endm

function _start
    sys(sigaltstack, $stack_description, $0)
    handle SIGSEGV, recover, SA_ONSTACK
    mov %rsp, %rbp
    repeat 10
    faults "jmp *(%r12)"
    faults "call *(%r12)"
    faults "mov $64, %esp", "call _start"
    faults "mov $64, %esp", "ret"

    faults "jmp *%r12"
    faults "call *%r12"
    faults "push %r12", "ret"
    again
    exit
end _start

function recover
    mov %rbx, UC_RIP(%rdx)
    mov %rbp, UC_RSP(%rdx)
    ret
end recover

    .data
stack_description:
    .quad signal_stack, 0, 16 * PAGE
