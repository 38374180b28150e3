// The driver of the programs in `interrupted`, which define `set_up` and `stretch`. It runs the stretch in rounds
// that all start from one state, for as long as tools/interrupt.c answers the closing getpgrp with 0. It writes a
// record of 20 words at each SIGUSR1 and each round's end: the 18 registers in the order of a signal frame (RIP is 0
// at a round's end), the word on top of the stack, and `cell`.
//
// @once 6 + 1 + 2 + 1 + 5 + 5 + 1 + 3
// @per_round (3 + 15 + 1) + (5 + 15) + 5 + 1 + 2 + 2
// @per_signal 3 + 18 + 5 + 2 + 2
#include "asm.h"

#define RECORD_BYTES (20 * 8)

reserve stack, (16 * PAGE), PAGE
reserve stack_top, 8
reserve cell, 8
reserve process_id, 4

function _start
    handle SIGUSR1, record
    mov $stack_top, %esp
    sys(getpid)
    mov %eax, process_id
    sys(write, $0, $process_id, $4)
    sys(read, $0, $process_id, $1)
    call set_up
round:
    movq $0, cell
    push $0xad7
    popf
.irp name, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx
    mov $(. - round), %\name
.endr
    call stretch

    push cell
    push $0
    pushf
    push $0
    push %rsp
.irp name, rcx, rax, rdx, rbx, rbp, rsi, rdi, r15, r14, r13, r12, r11, r10, r9, r8
    push %\name
.endr
    sys(write, $1, %rsp, $RECORD_BYTES)
    mov $stack_top, %esp
    sys(getpgrp)
    test %eax, %eax
    jz round
    exit
end _start

function record
    push cell
    mov UC_RSP(%rdx), %rax
    push (%rax)
.irp index, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0
    push UC_REGISTERS + 8 * \index(%rdx)
.endr
    sys(write, $1, %rsp, $RECORD_BYTES)
    add $RECORD_BYTES, %rsp
    ret
end record
