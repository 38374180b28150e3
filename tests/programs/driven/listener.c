// Reports signals until it has read a line, and exits with the number of SIGINT and SIGTERM that it caught.
#include "check.h"

static volatile sig_atomic_t caught;

HANDLER(announce) {
    const char *text = number == SIGCONT ? "continued\n" : "caught\n";
    caught += number != SIGCONT;
    CHECK(write(1, text, strlen(text)) > 0);
}

int main(void) {
    handle(SIGINT, announce, SA_RESTART);
    handle(SIGTERM, announce, SA_RESTART);
    handle(SIGCONT, announce, SA_RESTART);
    dprintf(1, "process %d ready\n", getpid());
    CHECK_EQUAL(getchar(), '\n');
    return caught;
}
