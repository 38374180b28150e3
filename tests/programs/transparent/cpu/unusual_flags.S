// The direction, alignment-check, nested-task and ID flags survive new code and system calls, and do not upset the
// engine.
#include "asm.h"

#define FLAGS 0x244ed7

function _start
    handle SIGTRAP, return
    push $FLAGS
    popf
    mov $1f, %eax
    jmp *%rax
1:  call return
    sys(brk, $0)
    sys(getpid)
    pushf
    expect $FLAGS, (%rsp)
    push $FLAGS
    popf
    int3
    pushf
    expect $FLAGS, (%rsp)
    exit
return:
    ret
end _start
