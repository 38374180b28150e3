// The same storm falls on four threads, from before they start until after they end.
// @instructions 11 + (2 + 4 * 12) + (2 + 4 * 9) + 13 + 4 * (3 + 1000 * (5 + 1000 * 12) + 5) + printed * 4
// @function mixture 4 * 1000 * 1000 * 9
// @function note printed * 2
#include "storm.S"

function _start
    handle SIGALRM, note, SA_RESTART
    alarm_every 100
    start_threads 4, worker
    join_threads 4
    alarm_every 0
    print signals
    exit
end _start

function worker
    weather 1000
    expect $(1000 * 1000), %r12
    sys(exit, $0)
end worker
