// Both sides of a raw clone keep their registers, but for RAX, RCX and R11, and the child gets its stack, its thread
// pointer and its id.
#include "asm.h"

#define CLONE_SETTLS 0x80000
#define CLONE_PARENT_SETTID 0x100000
#define FLAGS (CLONE_AS_THREAD | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

reserve stack, PAGE
reserve child_id, 8

function _start
    mov $1, %ebx
    mov $2, %ebp
.irp number, 9, 12, 13, 14, 15
    mov $\number, %r\number
.endr
    movq %rbp, %xmm5
    stc
    sys(clone, $FLAGS, $(stack + PAGE), $child_id, $alive, $thread_block)
after:
    jnc wrong
    expect $after, %rcx
    expect $FLAGS, %rdi
    expect $(stack + PAGE), %rsi
    expect $child_id, %rdx
    expect $alive, %r10
    expect $thread_block, %r8
    expect $1, %rbx
    movq %xmm5, %rbx
    expect %rbp, %rbx
.irp number, 9, 12, 13, 14, 15
    expect $\number, %r\number
.endr
    test %eax, %eax
    jz child
    expect %rax, child_id
    sys(futex, $alive, $FUTEX_WAIT, $1, $0)
    expect $0, alive
    exit

child:
    expect $(stack + PAGE), %rsp
    expect $42, %fs:0
    sys(exit, $0)
wrong:
    ud2
end _start

    .data
alive:
    .quad 1
thread_block:
    .quad 42
