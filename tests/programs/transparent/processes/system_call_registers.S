// `syscall` leaves the next address in RCX and the flags in R11, and changes nothing else, whether the engine passes
// the call on, emulates it, or has never heard of it.
#include "asm.h"

function _start
.irp number, __NR_getpid, __NR_sched_yield, __NR_brk, __NR_rt_sigprocmask, __NR_munmap, __NR_read, 1000
    push $0xed7
    popf
    system_call \number, $-1, $0, $0, $8, $5, $6
1:  pushf
    cld
    expect $0xed7, (%rsp)
    expect $0xed7, %r11
    expect $1b, %rcx
    expect $-1, %rdi
    expect $0, %rsi
    expect $0, %rdx
    expect $8, %r10
    expect $5, %r8
    expect $6, %r9
.endr
    exit
end _start
