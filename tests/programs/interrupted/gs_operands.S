// Operands in the program's own GS segment.
// @once 4 + 1
// @per_round 5 + 1 + 1 + 1
#include "rounds.S"

#define ARCH_SET_GS 0x1001

set_up:
    sys(arch_prctl, $ARCH_SET_GS, $cell)
    ret

stretch:
    mov $0, %ecx
    mov %rax, %gs:0
    add %gs:(%rcx), %rbx
    movq $1f, %gs:(,%rcx,8)
    call *%gs:0
    jmp *%gs:0
1:  ret
