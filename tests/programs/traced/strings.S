// @options --markers
#include "asm.h"

#define DATA 0x10000000

function _start
    map_at DATA, PAGE, PROT_RW
    mov $DATA, %edi
    mov $DATA, %esi
    mov $0x0201, %eax
    mov $18, %ecx
    ssc_mark 0x111
    rep stosw       // > rep stosw [rdi] | rcx=0x0 rdi=0x10000024 iterations=18
                    // > # write[0x10000000]=0x0201020102010201_0201020102010201_0201020102010201_0201020102010201
                    // > # write[0x10000020]=0x02010201
    rep movsb       // > rep movsb [rdi], [rsi] | rcx=0x0 rsi=0x10000000 rdi=0x10000024
    lea 1(%rsi), %edi // > lea edi, [rsi+1] | rdi=0x10000001
    mov $3, %cl     // > mov cl, 3 | rcx=0x3
    // Each iteration reads what the last wrote.
    rep movsb       // > rep movsb [rdi], [rsi] | rcx=0x0 rsi=0x10000003 rdi=0x10000004 iterations=3
                    // > # read[0x10000000]=0x010101 write[0x10000001]=0x010101
    mov $9, %cl     // > mov cl, 9 | rcx=0x9
    repe scasb      // > repe scasb [rdi] | rcx=0x7 rdi=0x10000006 flags=0x297 iterations=2
                    // > # read[0x10000004]=0x0201
    std             // > std | flags=0x697
    mov $3, %cl     // > mov cl, 3 | rcx=0x3
    rep stosw       // > rep stosw [rdi] | rcx=0x0 rdi=0x10000000 iterations=3
                    // > # write[0x10000002]=0x020102010201
    ssc_mark 0x222
    exit
end _start
