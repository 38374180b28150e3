// What faults is no instruction of the trace, but a REP instruction's iterations before the fault did happen.
// @options --markers
// @status 139
#include "asm.h"

#define DATA 0x10000000

function _start
    map_at DATA, PAGE, PROT_RW
    handle SIGSEGV, skip, SA_RESETHAND
    handle SIGTRAP, go_on
    mov $(DATA + PAGE - 2), %edi
    mov $5, %ecx
    mov $0x61, %eax
    ssc_mark 0x111
    rep stosb           // > # rep stosb [rdi] | rcx=0x3 rdi=0x10001000 iterations=2 unfinished
                        // > # write[0x10000ffe]=0x6161
                        // > # rep stosb [rdi] | faults
                        // > # signal 11 (SIGSEGV) at 0x10001000
                        // > add qword ptr [rdx+0xa8], 2 | *
                        // > ret | *
                        // > mov eax, 0xf | rax=0xf
                        // > syscall | call=15(*
    int3                // > int3 |
                        // > # signal 5 (SIGTRAP)
                        // > ret | *
                        // > mov eax, 0xf | rax=0xf
                        // > syscall | call=15(*
    incl (%rdi)         // > # inc dword ptr [rdi] | faults
                        // > # signal 11 (SIGSEGV) at 0x10001000
end _start

skip:
    addq $2, UC_RIP(%rdx)
go_on:
    ret
