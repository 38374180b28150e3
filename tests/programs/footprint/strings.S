// REP strings touch what their rounds do: upwards, downwards, none, or up to a match.
// @lines_loaded 100 + 3 + 2 * 2
// @lines_stored 101 + 10 + 1
#include "asm.h"

reserve first, (200 * 64)
reserve second, (200 * 64)
reserve third, (200 * 64)

function _start
    mov $first, %esi
    mov $(second + 1), %edi
    mov $(100 * 64), %ecx
    rep movsb

    std
    mov $(third + 20 * 64 - 8), %edi
    mov $(10 * 8), %ecx
    rep stosq
    cld

    mov $(third + 30 * 64), %edi
    rep stosb

    movb $1, third + 42 * 64
    mov $(third + 40 * 64), %edi
    mov $1, %al
    mov $-1, %rcx
    repne scasb

    // Only ecx counts.
    mov $(third + 50 * 64), %esi
    mov $(third + 60 * 64), %edi
    mov $(1 << 32 | 65), %rcx
    addr32 repe cmpsb
    exit
end _start
