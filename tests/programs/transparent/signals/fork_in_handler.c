// Parent and child both return from a handler that forked.
#include "check.h"

static volatile pid_t child;

HANDLER(split) {
    child = fork();
}

int main(void) {
    use_alternate_stack(0);
    handle(SIGUSR1, split, SA_ONSTACK);
    raise(SIGUSR1);
    CHECK(!is_blocked(SIGUSR1));
    if (child == 0) _exit(3);
    CHECK_EQUAL(await(child), 3);
}
