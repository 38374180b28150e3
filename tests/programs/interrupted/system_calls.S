// A call that is passed on, two that are emulated, the 32-bit gate, and CPUID.
// @once 1
// @per_round 2 + 6 + 4 + 2 + 2 + 1
#include "rounds.S"

set_up:
    ret

stretch:
    sys(getuid)
    sys(rt_sigprocmask, $0, $0, $cell, $8)
    sys(munmap, $0x10000000, $PAGE)
    mov $24, %eax
    int $0x80
    mov $0, %eax
    cpuid
    ret
