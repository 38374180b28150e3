// Each signal's default action gives its native wait status.
#include "check.h"

int main(void) {
    CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    for (int number = 1; number < NSIG; number++) {
        pid_t child = fork();
        if (child == 0) _exit(kill(getpid(), number));
        int status;
        CHECK(waitpid(child, &status, WUNTRACED) == child);
        printf("%d: %x\n", number, status & ~WCOREFLAG);
        if (WIFSTOPPED(status)) CHECK(kill(child, SIGCONT) == 0 && await(child) == 0);
    }
    CHECK_EQUAL(IN_CHILD(abort()), -SIGABRT);
    CHECK_EQUAL(IN_CHILD(__builtin_trap()), -SIGILL);
    CHECK_EQUAL(IN_CHILD(asm volatile("int3")), -SIGTRAP);
}
