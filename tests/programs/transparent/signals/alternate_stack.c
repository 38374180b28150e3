// sigaltstack is the program's own, with SS_ONSTACK, SS_AUTODISARM and nesting, and threads start without one.
#include "check.h"

#define AUTODISARM (int)(1U << 31)

static stack_t installed;

static int current_flags(void) {
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0);
    return stack.ss_flags;
}

HANDLER(inspect) {
    stack_t saved = ((ucontext_t *)context)->uc_stack;
    bool on_it = (uintptr_t)&saved - (uintptr_t)installed.ss_sp < installed.ss_size;
    dprintf(1, "signal %d on it %d flags %x saved %x %d %zu\n", number, on_it, current_flags(), saved.ss_flags,
            saved.ss_sp == installed.ss_sp, saved.ss_size);
    if (current_flags() == SS_ONSTACK) CHECK_FAILS(sigaltstack(&installed, NULL), EPERM);
    if (number == SIGUSR1) raise(SIGUSR2);
}

THREAD(check_fresh) {
    CHECK_EQUAL(current_flags(), SS_DISABLE);
    return NULL;
}

int main(void) {
    check_fresh(NULL);
    handle(SIGUSR1, inspect, SA_ONSTACK);
    handle(SIGUSR2, inspect, SA_ONSTACK);
    handle(SIGTERM, inspect, 0);
    int flags[] = {0, AUTODISARM};
    for (size_t i = 0; i < LENGTH(flags); i++) {
        installed = use_alternate_stack(flags[i]);
        raise(SIGUSR1);
        raise(SIGTERM);
        CHECK_EQUAL(current_flags(), flags[i]);
        CHECK_EQUAL(IN_CHILD(CHECK_EQUAL(current_flags(), flags[i])), 0);
        join_thread(start_thread(check_fresh, NULL));
    }
    CHECK_FAILS(sigaltstack(&(stack_t){.ss_sp = installed.ss_sp, .ss_size = 100}, NULL), ENOMEM);
    CHECK_FAILS(sigaltstack(&(stack_t){.ss_flags = 64}, NULL), EINVAL);
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    raise(SIGUSR2);
}
