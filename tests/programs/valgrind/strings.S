// Each way that Valgrind counts a REP instruction, and each way that it counts an access.
#include "asm.h"

// Valgrind reads the symbols only of a file that has data.
.data
.quad 1

reserve source, 4096
reserve target, 4096

function _start
    call fill
    call compare
    call update
    repeat 3
    call fill
    again
    call lost_exit
end _start

function lost_exit
    exit
end lost_exit

function fill
.irp count, 0, 1, 50
    mov $target, %edi
    mov $\count, %ecx
    rep stosb
    copy source, (source+\count), target
.endr
    ret
end fill

// One ends at a difference, and one at its count.
function compare
    movb $1, source + 20
.irp count, 40, 10
    mov $source, %esi
    mov $(target + 1000), %edi
    mov $\count, %ecx
    repe cmpsb
.endr
    ret
end compare

function update
    incq target
    pushq target
    popq source
    lea source, %rax
    jmp fill
end update
