// Branches that exist only with 8-bit displacements. LOOP runs 100 rounds of 2; LOOPNE stops after 10 rounds of 3;
// LOOPE after 1 round of 2; then JRCXZ both ways, and JECXZ and a 32-bit LOOP, which ignore the top of RCX.
// @instructions (1 + 100 * 2) + (1 + 10 * 3 + 2) + (2 + 2) + (1 + 2) + (2 + 2) + 3
// @branches 100 + (10 + 1) + (1 + 1) + 2 + 2
// @conditional_branches 100 + (10 + 1) + (1 + 1) + 2 + 2
#include "asm.h"

function _start
    mov $100, %ecx
1:  inc %rbx
    loop 1b

    mov $50, %ecx
1:  inc %rbx
    cmp $110, %rbx
    loopne 1b
    expect $40, %rcx

1:  test %rbx, %rbx
    loope 1b
    expect $39, %rcx

    jrcxz wrong
    xor %ecx, %ecx
    jrcxz 1f
wrong:
    ud2

1:  movabs $0x100000000, %rcx
    jecxz 1f
    ud2
1:  inc %rcx
    addr32 loop wrong
    exit
end _start
