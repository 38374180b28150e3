// Timer handlers jump out of a loop that has no exit, and out of a blocked call.
#include "check.h"

static sigjmp_buf start;
static volatile int escapes;

HANDLER(escape) {
    escapes++;
    siglongjmp(start, 1);
}

int main(void) {
    use_alternate_stack(0);
    handle(SIGALRM, escape, SA_ONSTACK);
    sigsetjmp(start, 1);
    if (escapes == 500) return 0;
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50}, NULL) == 0);
    while (escapes % 2) pause();
    for (;;) {}
}
