// With every signal blocked, code can still be rewritten, and signals are taken by sigwaitinfo and signalfd.
#include "check.h"
#include <sys/signalfd.h>

int main(void) {
    sigset_t all;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    uint8_t *code = map(PAGE, PROT_RWX);
    for (int value = 0; value < 3; value++) {
        write_return(code, value);
        CHECK_EQUAL(call(code), value);
    }

    CHECK(raise(SIGUSR1) == 0 && sigwaitinfo(&all, NULL) == SIGUSR1);
    CHECK(raise(SIGSEGV) == 0 && sigwaitinfo(&all, NULL) == SIGSEGV);
    struct signalfd_siginfo taken;
    CHECK(raise(SIGTERM) == 0 && read(signalfd(-1, &all, 0), &taken, sizeof taken) == sizeof taken);
    CHECK_EQUAL(taken.ssi_signo, SIGTERM);
}
