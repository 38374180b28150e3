// Adds a byte to a file, and spins once for each byte: `spin` takes 2 * bytes + 1 instructions.
#include "asm.h"

#define APPEND_OR_CREATE 02101
#define SEEK_END 2

function _start
    sys(open, $name, $APPEND_OR_CREATE, $0600)
    mov %rax, %rbx
    sys(write, %rbx, $name, $1)
    sys(lseek, %rbx, $0, $SEEK_END)
    call spin
    exit
end _start

function spin
    dec %rax
    jnz spin
    ret
end spin

    .data
name:
    .asciz "runs"
