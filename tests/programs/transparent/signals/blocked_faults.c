// The signals that the engine needs can be blocked or ignored: sent ones wait, and real faults kill.
#include "check.h"

static volatile int handled;
static int *volatile nowhere;

HANDLER(note) {
    handled++;
}

int main(void) {
    int numbers[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    for (size_t i = 0; i < LENGTH(numbers); i++) {
        sigset_t pending;
        handle(numbers[i], note, 0);
        change_mask(SIG_BLOCK, numbers[i]);
        CHECK(raise(numbers[i]) == 0 && handled == (int)i && is_blocked(numbers[i]));
        CHECK(sigpending(&pending) == 0 && sigismember(&pending, numbers[i]));
        change_mask(SIG_UNBLOCK, numbers[i]);
        CHECK_EQUAL(handled, i + 1);
        CHECK_EQUAL(IN_CHILD(signal(numbers[i], SIG_IGN), raise(numbers[i])), 0);
    }
    CHECK_EQUAL(IN_CHILD(change_mask(SIG_BLOCK, SIGSEGV), *nowhere = 0), -SIGSEGV);
    CHECK_EQUAL(IN_CHILD(signal(SIGSEGV, SIG_IGN), *nowhere = 0), -SIGSEGV);
}
