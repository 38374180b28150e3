// Indirect jumps and calls through registers and memory, and a return that no call made.
// @once 1
// @per_round 2 + 1 + 3 + (1 + 1 + 2) + (1 + 2) + (1 + 1 + 2 + 1) + 2 + 1
#include "rounds.S"

set_up:
    ret

stretch:
    mov $1f, %eax
    jmp *%rax
1:  jmp *to_second(%rip)
second:
    mov $to_third, %ecx
    mov $0, %edx
    jmp *(%rcx,%rdx,8)
third:
    mov $leaf, %ecx
    call *%rcx
    call *to_leaf(%rip)
    push %rcx
    call *(%rsp)
    pop %rdx
    push $1f
    ret
1:  ret

leaf:
    incq cell(%rip)
    ret

    .data
to_second:
    .quad second
to_third:
    .quad third
to_leaf:
    .quad leaf
