// Timer signals land all over a loop of calls, indirect branches, system calls and blocks with live flags. Only the
// handler's share of the count varies.
// @instructions 6 + 5 + (1 + 3000 * (2 + 1 + 1000 * (10 + 2) + 2)) + 5 + 2 + 5 + 3 + printed * (2 + 2)
// @function mixture 3000 * 1000 * 9
// @function note printed * 2
#include "storm.S"

function _start
    handle SIGALRM, note, SA_RESTART
    alarm_every 100
    weather 3000
    alarm_every 0
    expect $(3000 * 1000), %r12
    print signals
    exit
end _start
