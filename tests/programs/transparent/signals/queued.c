// Real-time signals arrive once each, in order, with their values, while the receiver is busy in the engine.
#include "check.h"

enum { COUNT = 2000 };
static atomic_int received;

HANDLER(receive) {
    CHECK(info->si_code == SI_QUEUE && info->si_pid == getpid());
    CHECK_EQUAL(info->si_value.sival_int, received++);
}

THREAD(send) {
    for (int value = 0; value < COUNT; value++)
        while (pthread_sigqueue((pthread_t)argument, SIGRTMIN, (union sigval){value}) == EAGAIN) sched_yield();
    return NULL;
}

int main(void) {
    handle(SIGRTMIN, receive, 0);
    pthread_t sender = start_thread(send, (void *)pthread_self());
    uint8_t *code = map(PAGE, PROT_RW);
    for (int value = 0; received < COUNT; value++) {
        protect(code, PAGE, PROT_RW);
        write_return(code, value);
        protect(code, PAGE, PROT_RX);
        CHECK_EQUAL(call(code), value);
    }
    join_thread(sender);
}
