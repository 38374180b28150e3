// Threads start and end while signals arrive, also before a new thread's first instruction.
#include "check.h"

HANDLER(ignore) {}

THREAD(echo) {
    return argument;
}

int main(void) {
    handle(SIGALRM, ignore, SA_RESTART);
    handle(SIGUSR1, ignore, SA_RESTART);
    alarm_every(300);
    for (long round = 0; round < 500; round++) {
        pthread_t thread = start_thread(echo, (void *)round);
        pthread_kill(thread, SIGUSR1);
        CHECK_EQUAL(join_thread(thread), round);
    }
}
