// A store faults, the handler opens the page, and the store runs again: it counts once. So does a REP store that
// faults half way.
// @instructions 6 + 1 + 10 * ((5 + 2 + 8) + (5 + 3 + 8) + 2) + 3
// @function unlock 20 * 6
#include "asm.h"

reserve open_page, PAGE, PAGE
reserve locked_page, PAGE, PAGE

function _start
    handle SIGSEGV, unlock
    repeat 10
    sys(mprotect, $locked_page, $PAGE, $0)
    inc %rbx
    mov %rbx, locked_page(%rip)

    sys(mprotect, $locked_page, $PAGE, $0)
    mov $(locked_page - 8), %edi
    mov $16, %ecx
    rep stosb
    again
    exit
end _start

function unlock
    sys(mprotect, $locked_page, $PAGE, $PROT_RW)
    ret
end unlock
