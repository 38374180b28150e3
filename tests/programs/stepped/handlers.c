// Handlers that return, and handlers that jump out of a fault.
#include "check.h"

static sigjmp_buf recovery;
static volatile int handled;
static int *volatile nowhere;

HANDLER(note) {
    handled++;
}

HANDLER(escape) {
    siglongjmp(recovery, 1);
}

int main(void) {
    handle(SIGUSR1, note, 0);
    handle(SIGSEGV, escape, 0);
    while (handled < 20) {
        raise(SIGUSR1);
        if (!sigsetjmp(recovery, 1)) *nowhere = handled;
    }
}
