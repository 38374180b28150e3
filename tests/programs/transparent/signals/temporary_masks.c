// A handler that interrupts sigsuspend, ppoll, pselect or epoll_pwait runs under the temporary mask, and its frame
// holds the original one.
#include "check.h"
#include <poll.h>
#include <sys/epoll.h>

static volatile int handled;

HANDLER(inspect) {
    sigset_t *saved = &((ucontext_t *)context)->uc_sigmask;
    CHECK(is_blocked(SIGUSR1) && is_blocked(SIGUSR2) && is_blocked(SIGBUS) && !is_blocked(SIGTERM));
    CHECK(sigismember(saved, SIGUSR1) && sigismember(saved, SIGTERM) && !sigismember(saved, SIGUSR2));
    handled++;
}

#define TRY(call)                                                                \
    handled = 0;                                                                 \
    raise(SIGUSR1);                                                              \
    CHECK_FAILS(call, EINTR);                                                    \
    CHECK(handled == 1 && is_blocked(SIGUSR1) && is_blocked(SIGTERM));           \
    CHECK(!is_blocked(SIGUSR2) && !is_blocked(SIGBUS))

int main(void) {
    sigset_t temporary;
    sigemptyset(&temporary);
    sigaddset(&temporary, SIGUSR2);
    sigaddset(&temporary, SIGBUS);
    change_mask(SIG_BLOCK, SIGUSR1);
    change_mask(SIG_BLOCK, SIGTERM);
    handle(SIGUSR1, inspect, SA_RESTART);

    struct epoll_event event;
    TRY(sigsuspend(&temporary));
    TRY(ppoll(NULL, 0, NULL, &temporary));
    TRY(pselect(0, NULL, NULL, NULL, NULL, &temporary));
    TRY(epoll_pwait(epoll_create1(0), &event, 1, -1, &temporary));
    CHECK(ppoll(NULL, 0, &(struct timespec){0}, &temporary) == 0 && !is_blocked(SIGUSR2));
}
