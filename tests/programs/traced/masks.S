// @needs avx512f avx512bw
// @options --markers
#include "asm.h"

#define DATA 0x10000000

function _start
    map_at DATA, PAGE, PROT_RW
    mov $DATA, %esi
    mov $0xb, %eax
    ssc_mark 0x111
    kmovw %eax, %k1                 // > kmovw k1, eax | k1=0xb
    vpbroadcastd %eax, %zmm17{%k1}{z} // > vpbroadcastd zmm17{k1}{z}, eax | zmm17=0x0000000000000000_0000000000000000_0000000000000000_0000000000000000_0000000000000000_0000000000000000_0000000b00000000_0000000b0000000b
    vmovdqu32 %zmm17, (%rsi){%k1}   // > vmovdqu32 [rsi]{k1}, zmm17 | write[0x10000000]=0x0000000b0000000b write[0x1000000c]=0x0000000b
    ssc_mark 0x222
    exit
end _start
