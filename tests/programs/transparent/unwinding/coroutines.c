// A million stack switches take no memory.
#include "check.h"

static ucontext_t caller, coroutine;
static long switches;

static void bounce(void) {
    for (;; switches++) swapcontext(&coroutine, &caller);
}

static long peak_kilobytes(void) {
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_maxrss;
}

int main(void) {
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = map(4 * PAGE, PROT_RW), .ss_size = 4 * PAGE};
    makecontext(&coroutine, bounce, 0);
    long before = peak_kilobytes();
    for (; switches < 1000000; switches++) swapcontext(&caller, &coroutine);
    CHECK(peak_kilobytes() - before < 4096);
}
