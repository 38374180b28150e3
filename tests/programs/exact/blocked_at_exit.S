// A thread is still blocked in a futex wait when the process exits, and that call counts. Requeueing a waiter onto
// another word succeeds only once it really waits, which takes `printed` attempts.
// @instructions (8 + printed * (1 + 2 + 7 + 2) + 5 + 3) + (2 + 6)
// @threads 1 of 8 + printed * (1 + 2 + 7 + 2) + 5 + 3
// @threads 1 of 2 + 6
#include "asm.h"

#define FUTEX_REQUEUE 3

reserve stack, 1024
reserve alive, 4
reserve first_word, 4
reserve second_word, 4
reserve attempts, 8

function _start
    thread sleeper, $(stack + 1024), $alive
1:  incq attempts
    sys(sched_yield)
    sys(futex, $first_word, $FUTEX_REQUEUE, $0, $1, $second_word)
    test %eax, %eax
    jz 1b
    print attempts
    exit
end _start

function sleeper
    sys(futex, $first_word, $FUTEX_WAIT, $0, $0)
    ud2
end sleeper
