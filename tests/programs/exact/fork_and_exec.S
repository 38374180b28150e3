// Three children of fork and three of vfork each execute the loop. Each makes two rows: before and after exec.
// @uses exact/loop.S
// @instructions (2 + 3 * (2 * 10 + 2) + 3) + 6 * (2 + 6) + 6 * 2_000_004
// @processes 1 of 2 + 3 * (2 * 10 + 2) + 3
// @processes 6 of 2 + 6
// @processes 6 of 2_000_004
#include "asm.h"

function _start
    lea 16(%rsp), %rbx
    repeat 3
.irp number, __NR_fork, __NR_vfork
    system_call \number
    test %eax, %eax
    jz child
    reap
.endr
    again
    exit
child:
    mov (%rbx), %rax
    sys(execve, %rax, %rbx, $0)
    ud2
end _start
