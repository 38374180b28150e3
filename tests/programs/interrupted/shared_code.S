// Code on a shared writable page, whose bytes are checked on entry and after stores.
// @once 8 + 4 + 1
// @per_round 1 + 2 + 2 + 2 + 1
#include "rounds.S"

#define AREA 0x10000000
#define MAP_ANONYMOUS_SHARED_FIXED 0x31

set_up:
    sys(mmap, $AREA, $PAGE, $PROT_RWX, $MAP_ANONYMOUS_SHARED_FIXED, $-1, $0)
    copy shared, shared_end, AREA
    ret

stretch:
    jmp AREA
shared:
    mov $cell, %edi
    mov %rax, (%rdi)
    call 1f
    jc 2f
    ud2
1:  incq (%rdi)
    ret
2:  ret
shared_end:
