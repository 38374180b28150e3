// RIP-relative operands that are out of the cache's reach.
// @once 8 + 8 + 4 + 5 + 1
// @per_round 2 + 2 + 8 + 1 + 1 + 1
#include "rounds.S"

#define AREA 0x200000000000
#define VALUE far + PAGE(%rip)
#define POINTER far + PAGE + 8(%rip)

set_up:
    map_at AREA, PAGE, PROT_RW
    map_at (AREA + PAGE), PAGE, PROT_RW
    copy far, far_end, AREA
    sys(mprotect, $AREA, $PAGE, $PROT_RX)
    ret

stretch:
    mov $AREA, %rdi
    jmp *%rdi
far:
    lea 1f(%rip), %rcx
    mov %rcx, POINTER
    movq $7, VALUE
    add %rax, VALUE
    mov VALUE, %rdx
    cmpxchg %rbx, VALUE
    push VALUE
    pop %rsi
    mov %rsi, cell
    call *POINTER
    jmp *POINTER
1:  ret
far_end:
