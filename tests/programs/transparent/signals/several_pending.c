// Signals that are unblocked together nest in the kernel's order, all before the unblocking call returns.
#include "check.h"

HANDLER(announce) {
    dprintf(1, "%d ", number);
}

int main(void) {
    sigset_t all, original;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &original);
    int numbers[] = {SIGRTMIN + 1, SIGTERM, SIGRTMIN, SIGUSR1, SIGRTMIN, SIGUSR1, SIGHUP};
    for (size_t i = 0; i < LENGTH(numbers); i++) {
        handle(numbers[i], announce, 0);
        raise(numbers[i]);
    }
    sigprocmask(SIG_SETMASK, &original, NULL);
    dprintf(1, "returned\n");
}
