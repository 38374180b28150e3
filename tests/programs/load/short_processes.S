// 10,000 children in a row each execute the smallest program. Each makes two rows: before and after exec.
// @uses exact/exit_only.S
// @instructions (2 + 10_000 * (4 + 6 + 2) + 3) + 10_000 * (2 + 6) + 10_000 * 3
// @processes 1 of 2 + 10_000 * (4 + 6 + 2) + 3
// @processes 10_000 of 2 + 6
// @processes 10_000 of 3
#include "asm.h"

function _start
    lea 16(%rsp), %rbx
    repeat 10000
    sys(fork)
    test %eax, %eax
    jz child
    reap
    again
    exit
child:
    mov (%rbx), %rax
    sys(execve, %rax, %rbx, $0)
    ud2
end _start
