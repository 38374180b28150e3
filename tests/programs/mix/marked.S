// Five rounds, each with a marked addition and an unmarked multiplication, and then a child that adds once.
#include "asm.h"

function _start
    repeat 5
    ssc_mark 0xface
    addpd %xmm1, %xmm0
    ssc_mark 0xdead
    mulpd %xmm1, %xmm0
    again
    sys(fork)
    test %eax, %eax
    jz child
    reap
    exit
child:
    subpd %xmm1, %xmm0
    exit $3
end _start
