// A blocked call restarts with SA_RESTART and fails with EINTR without; a sleep never restarts. At a restart the
// handler sees the call's own address and number.
#include "check.h"
#include <time.h>

static int ends[2];
static volatile int restarts_seen;

HANDLER(feed_on_restart) {
    bool rewound = *(uint16_t *)SAVED(RIP) == 0x050f && SAVED(RAX) == SYS_read && SAVED(RDI) == ends[0];
    if (rewound && ++restarts_seen == 3) CHECK(write(ends[1], "x", 1) == 1);
}

HANDLER(ignore) {}

int main(void) {
    char byte;
    CHECK(pipe(ends) == 0);
    handle(SIGALRM, feed_on_restart, SA_RESTART);
    alarm_every(2000);
    CHECK_EQUAL(read(ends[0], &byte, 1), 1);
    struct timespec left = {0};
    CHECK_FAILS(nanosleep(&(struct timespec){.tv_sec = 1000}, &left), EINTR);
    CHECK(left.tv_sec > 0);

    handle(SIGALRM, ignore, 0);
    CHECK_FAILS(read(ends[0], &byte, 1), EINTR);
    CHECK_FAILS(pause(), EINTR);
}
