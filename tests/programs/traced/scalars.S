// @options --markers
#include "asm.h"

#define DATA 0x10000000
#define ARCH_SET_FS 0x1002
#define ARCH_SET_GS 0x1001

function _start
    map_at DATA, PAGE, PROT_RW
    sys(arch_prctl, $ARCH_SET_FS, $(DATA + 0x100))
    sys(arch_prctl, $ARCH_SET_GS, $(DATA + 0x200))
    mov $(DATA + PAGE), %esp
    xor %r10d, %r10d
    xor %r8d, %r8d
    ssc_mark 0x111
    mov $DATA, %ebx                 // > mov ebx, 0x10000000 | rbx=0x10000000
    mov $-1, %rax                   // > mov rax, 0xffffffffffffffff | rax=0xffffffffffffffff
    mov $0x12, %ah                  // > mov ah, 0x12 | rax=0xffffffffffff12ff
    mov %ah, (%rbx)                 // > mov [rbx], ah | write[0x10000000]=0x12
    addl $0xee, (%rbx)              // > add dword ptr [rbx], 0xee | flags=0x216 read[0x10000000]=0x00000012 write[0x10000000]=0x00000100
    movswq (%rbx), %rbx             // > movsx rbx, word ptr [rbx] | rbx=0x100 read[0x10000000]=0x0100
    lea DATA - 0x100(%rbx), %rbx    // > lea rbx, [rbx+0xfffff00] | rbx=0x10000000
    prefetchnta (%rbx)              // > prefetchnta [rbx] |
    push (%rbx)                     // > push qword ptr [rbx] | rsp=0x10000ff8 read[0x10000000]=0x0000000000000100 write[0x10000ff8]=0x0000000000000100
    pop %fs:8                       // > pop qword ptr fs:[8] | rsp=0x10001000 read[0x10000ff8]=0x0000000000000100 write[0x10000108]=0x0000000000000100
    xchg %eax, %gs:4                // > xchg gs:[4], eax | rax=0x0 read[0x10000204]=0x00000000 write[0x10000204]=0xffff12ff
    mov $0x21, %al                  // > mov al, 0x21 | rax=0x21
    xlat                            // > xlat [rbx] | rax=0x0 read[0x10000021]=0x00
    fld1                            // > fld1 | st0=0x3fff_8000000000000000
    fstps (%rbx)                    // > fstp dword ptr [rbx], st | write[0x10000000]=0x3f800000
    mov $-1, %edi                   // > mov edi, 0xffffffff | rdi=0xffffffff
    mov $__NR_close, %eax           // > mov eax, 3 | rax=0x3
    syscall                         // > syscall | call=3(0xffffffff,0x10000200,0x3,0x0,0x0,0x0) rax=0xfffffffffffffff7 rcx=* r11=0x216
    ssc_mark 0x222
    exit
end _start
