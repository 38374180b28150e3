// Jumps and system calls need no stack.
#include "asm.h"

function _start
    xor %esp, %esp
    repeat 3
    mov $1f, %eax
    jmp *%rax
1:  sys(getpid)
    sys(brk, $0)
    again
    expect $0, %rsp
    exit
end _start
