// The program dies at the third instruction of its last block.
// @instructions 1 + 100 * 2 + 2
// @loads 0
// @status 139
#include "asm.h"

function _start
    repeat 100
    again
    inc %rbx
    inc %rbx
    mov 0, %rax
    inc %rbx
    exit
end _start
