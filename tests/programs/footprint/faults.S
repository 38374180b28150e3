// An access that faults touches nothing. A REP string touches what it did before, and the rest if it goes on.
// The handlers touch no memory.
// @lines_loaded 0
// @lines_stored 3 + 2 + 2
// @status 139
#include "asm.h"

reserve open_page, PAGE, PAGE
reserve locked_page, PAGE, PAGE
reserve later_page, PAGE, PAGE
reserve last_page, PAGE, PAGE

function _start
    handle SIGSEGV, skip, SA_NODEFER
    sys(mprotect, $locked_page, $PAGE, $0)
    sys(mprotect, $last_page, $PAGE, $0)
    mov %rsp, %rbx

    mov $1f, %r12d
    mov locked_page, %rax
1:  mov $1f, %r12d
    incl locked_page + 64
1:  mov $1f, %r12d
    // Its first half could be read.
    mov locked_page - 4, %rax
1:  mov $1f, %r12d
    jmp *locked_page + 128
1:  mov $1f, %r12d
    mov $(locked_page - 3 * 64), %edi
    mov $(10 * 64), %ecx
    rep stosb

1:  handle SIGSEGV, unlock
    mov $(last_page - 2 * 64), %edi
    mov $(4 * 8), %ecx
    rep stosq

    // With no stack, the call is fatal.
    mov $(locked_page + 256), %esp
    call _start
end _start

function skip
    mov %rbx, %rsp
    jmp *%r12
end skip

function unlock
    sys(mprotect, $last_page, $PAGE, $PROT_RW)
    add $8, %rsp
    sys(rt_sigreturn)
end unlock
