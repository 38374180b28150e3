// Exec keeps the mask, pending and ignored signals and open descriptors, and resets handlers and the signal stack.
#include "check.h"

HANDLER(ignore) {}

static void check_new_image(void) {
    sigset_t pending;
    stack_t stack;
    CHECK(is_blocked(SIGUSR1) && is_blocked(SIGSEGV) && !is_blocked(SIGUSR2));
    CHECK(sigpending(&pending) == 0 && sigismember(&pending, SIGUSR1));
    CHECK(signal(SIGUSR2, SIG_DFL) == SIG_IGN && signal(SIGTRAP, SIG_DFL) == SIG_IGN);
    CHECK(signal(SIGTERM, SIG_DFL) == SIG_DFL && signal(SIGBUS, SIG_DFL) == SIG_DFL);
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);
    CHECK(fcntl(50, F_GETFD) == 0 && fcntl(51, F_GETFD) == -1);
}

int main(int argc, char **argv) {
    if (argc > 1) return check_new_image(), 0;
    change_mask(SIG_BLOCK, SIGUSR1);
    change_mask(SIG_BLOCK, SIGSEGV);
    raise(SIGUSR1);
    signal(SIGUSR2, SIG_IGN);
    signal(SIGTRAP, SIG_IGN);
    handle(SIGTERM, ignore, 0);
    handle(SIGBUS, ignore, 0);
    use_alternate_stack(0);
    CHECK(dup3(0, 50, 0) == 50 && dup3(0, 51, O_CLOEXEC) == 51);
    return execl(argv[0], argv[0], "again", NULL);
}
