// Every way of naming one place. Each access has lines of its own, and code is one line or a whole number of them.
// @lines_loaded 1000 + 2 + 1 + 1 + 1 + 1 + 2 + 1 + 1 + 1
// @lines_stored 500 + 1 + 1 + 1 + 2 + 1 + 1
// @lines_executed 8
// @pages_executed 1
#include "asm.h"

#define ARCH_SET_GS 0x1001
#define ARCH_SET_FS 0x1002

reserve loaded, (1000 * 64)
reserve stored, (1000 * 64)
reserve cells, (64 * 64)
reserve unused, (64 * 64)

    .text
    .balign PAGE
function _start
    // 1,000 lines loaded and 500 stored, three times over.
    mov $3, %edx
1:  xor %ecx, %ecx
2:  mov loaded(%rcx), %al
    mov %rax, stored(%rcx)
    mov loaded + 64(%rcx), %eax
    sub $-128, %rcx
    cmp $(1000 * 64), %rcx
    jne 2b
    dec %edx
    jnz 1b

    mov $cells, %ebx
    // Loads 2.
    movups 56(%rbx), %xmm0
    // Loads 1 and stores it.
    incl cells + 2 * 64(%rip)
    // These touch nothing.
    lea unused, %rax
    prefetcht0 (%rax)
    nopl 64(%rax)

    // Loads 1 and stores 1, neither where the bare offset points.
    sys(arch_prctl, $ARCH_SET_FS, $(3 * 64))
    sys(arch_prctl, $ARCH_SET_GS, $(4 * 64))
    mov %fs:(%rbx), %rcx
    mov %rcx, %gs:(%rbx)
    // Loads 1, in spite of the top half.
    lea 5 * 64(%rbx), %rcx
    bts $40, %rcx
    mov (%ecx), %ecx
    // Loads 1, which is line 6 and not 2.
    mov $255, %eax
    lea 2 * 64 + 1(%rbx), %rbx
    xlat
    // Loads 2 and stores 1: lines 8 and 7, from line 2.
    dec %rbx
    mov $(6 * 512), %ecx
    bt %ecx, (%rbx)
    mov $-1, %rax
    bts %ax, 6 * 64(%rbx)

    // Stores 2: lines 20 and 19. Loads 1, since the return and the push's operand find line 19 too.
    mov $(cells + 20 * 64 + 8), %esp
    push %rax
    call leaf
    push -8(%rsp)
    // Loads 1 and stores 1.
    mov $(cells + 30 * 64), %esi
    mov $(cells + 32 * 64), %edi
    movsq
    // Stores 1 and loads it.
    movq $1f, cells + 40 * 64
    jmp *cells + 40 * 64
1:  jmp 2f
leaf:
    ret
    .balign 64
    // The code so far takes 4 lines, and 4 more run after a gap.
    .org _start + 4 * 64
    .skip 10 * 64
2:  .fill 3 * 64, 1, 0x90
    exit
end _start
