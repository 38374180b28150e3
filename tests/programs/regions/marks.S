// Only what lies between a start and a stop counts. Other marks are instructions like any other.
// @options --markers
// @instructions 1000 * (3 + 2) + (2 + 1) + (1 + 1) + (4 + 1)
#include "asm.h"

function _start
    ssc_mark 0x222
    repeat 1000
    ssc_mark 0x111
    .fill 3, 1, 0x90
    ssc_mark 0x333
    ssc_mark 0x222
    again
    xor %edx, %edx
    client_request 0x1001
    expect $0, %rdx
    client_request 0x43540004
    .fill 2, 1, 0x90
    client_request 0x43540005
    client_request 0x43470000
    nop
    client_request 0x43470001
    client_request 0x43540002
    .fill 4, 1, 0x90
    client_request 0x43540002
    exit
end _start
