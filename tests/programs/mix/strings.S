// REP instructions that run out, that a comparison stops, that have no count, and that fault half way.
// @instructions 3 * 3 + 4 + 4 + 3 + 3 + (6 + 5 + 3 + 8) + 3
// @json totals/rep_iterations 51 + 3 + 5 + 4 + 7 + 16
// @json totals/bytes_read 3 * 2 * 2 + 5 + 4 * 8 + 8
// @json totals/bytes_written 51 + 7 + 16
// @json mnemonics/stosb 3 + 1 + 1
// @json read_sizes/2 3 * 2
// @sde REP_STOSB (1 + 1 + 50) + 7 + 16
// @sde REPE_CMPSW 3
// @sde REPNE_SCASB 5
// @sde *mem-write-1 51 + 7 + 16
#include "asm.h"

reserve open_page, PAGE, PAGE
reserve locked_page, PAGE, PAGE
    .data
left:
    .short 1, 2, 3, 4
right:
    .short 1, 2, 9, 4

function _start
.irp length, 0, 1, 50
    mov $open_page, %edi
    mov $\length, %ecx
    rep stosb
.endr
    mov $left, %esi
    mov $right, %edi
    mov $4, %ecx
    repe cmpsw

    mov $right, %edi
    mov $9, %al
    mov $-1, %rcx
    repne scasb

    mov $open_page, %esi
    mov $4, %ecx
    rep lodsq

    // Only the low half of the count is used.
    mov $open_page, %edi
    mov $0x500000007, %rcx
    addr32 rep stosb

    handle SIGSEGV, unlock
    sys(mprotect, $locked_page, $PAGE, $0)
    mov $(locked_page - 9), %edi
    mov $16, %ecx
    rep stosb
    exit
end _start

function unlock
    sys(mprotect, $locked_page, $PAGE, $PROT_RW)
    ret
end unlock
