// sigaction gives back what it was given, and honours the mask, SA_NODEFER and SA_RESETHAND.
#include "check.h"

static volatile bool own_blocked, other_blocked;

HANDLER(look_at_mask) {
    own_blocked = is_blocked(number);
    other_blocked = is_blocked(SIGUSR2);
}

int main(void) {
    struct sigaction found;
    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &found) == 0) printf("%d %p %x\n", number, found.sa_handler, found.sa_flags);

    int numbers[] = {SIGUSR1, SIGSEGV, SIGTRAP, SIGRTMAX};
    for (size_t i = 0; i < LENGTH(numbers); i++) {
        struct sigaction action = {.sa_sigaction = look_at_mask, .sa_flags = SA_SIGINFO};
        sigaddset(&action.sa_mask, SIGUSR2);
        CHECK(sigaction(numbers[i], &action, NULL) == 0 && sigaction(numbers[i], NULL, &found) == 0);
        CHECK(found.sa_sigaction == look_at_mask);
        printf("%x %lx\n", found.sa_flags, *(unsigned long *)&found.sa_mask);
        CHECK(raise(numbers[i]) == 0 && own_blocked && other_blocked);
        CHECK(!is_blocked(numbers[i]) && !is_blocked(SIGUSR2));

        handle(numbers[i], look_at_mask, SA_NODEFER | SA_RESETHAND);
        CHECK(raise(numbers[i]) == 0 && !own_blocked && !other_blocked);
        CHECK_EQUAL(IN_CHILD(raise(numbers[i])), -numbers[i]);
    }
}
