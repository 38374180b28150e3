// A named function is entered by a call, an indirect call, a tail call, itself, and from the function before it.
// @options --function inside --function recurs?
// @instructions 1000 * 4 * (2 + 2) + (10 * 4 + 3)
// @function inside 1000 * 4 * 2
// @function leaf 1000 * 4 * 2
// @function _start 0
// @calls inside 1000 * 4
// @calls leaf 1000 * 4
// @calls recurse 11
#include "asm.h"

function _start
    repeat 1000
    call inside
    mov $inside, %eax
    call *%rax
    call tail
    call before
    call leaf
    again
    mov $11, %ecx
    call recurse
    exit
end _start

function tail
    jmp inside
end tail

function before
    nop
end before

function inside
    call leaf
    ret
end inside

function leaf
    nop
    ret
end leaf

function recurse
    dec %ecx
    jz 1f
    call recurse
1:  ret
end recurse
