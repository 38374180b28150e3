// A signal that arrives just before a blocking call runs its handler first, or the call would block for ever.
#include "check.h"

static int ends[2];

HANDLER(feed) {
    CHECK(write(ends[1], "x", 1) == 1);
}

int main(void) {
    CHECK(pipe(ends) == 0);
    handle(SIGALRM, feed, SA_RESTART);
    for (int round = 0; round < 3000; round++) {
        char byte;
        CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1 + round % 20}, NULL) == 0);
        for (volatile int delay = round * 37 % 5000; delay > 0; delay--) {}
        CHECK_EQUAL(read(ends[0], &byte, 1), 1);
    }
}
