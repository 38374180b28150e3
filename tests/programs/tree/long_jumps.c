// `longjmp` closes the frames that it leaves, also from a signal handler, which is a root of its own.
// @calls dive 100 * 4
// @calls landed 100
// @calls returning_handler 50
// @calls resumed 50
// @calls escaped 50
// @path main;catcher;landed
// @path ^;returning_handler
// @path main;interrupted;resumed
// @path main;escaping;escaped
// @never dive;*;landed
// @never main;*;returning_handler
// @never leaving_handler;*;escaped
#include "check.h"

static sigjmp_buf place;
static volatile int sink;

#define LEAF(name)             \
    NOINLINE void name(void) { \
        sink++;                \
    }
LEAF(landed)
LEAF(resumed)
LEAF(escaped)

NOINLINE void dive(int depth) {
    if (depth == 0) siglongjmp(place, 1);
    if (depth > 0) dive(depth - 1);
}

NOINLINE void catcher(void) {
    sigsetjmp(place, 0) ? landed() : dive(3);
}

HANDLER(returning_handler) {
    sink++;
}

HANDLER(leaving_handler) {
    siglongjmp(place, 1);
}

NOINLINE void interrupted(void) {
    raise(SIGUSR1);
    resumed();
}

NOINLINE void escaping(void) {
    sigsetjmp(place, 1) ? escaped() : (void)raise(SIGUSR2);
}

int main(void) {
    CHECK(sigaltstack(&(stack_t){.ss_sp = map(64 * PAGE, PROT_RW), .ss_size = 64 * PAGE}, NULL) == 0);
    handle(SIGUSR1, returning_handler, 0);
    handle(SIGUSR2, leaving_handler, SA_ONSTACK);
    for (int i = 0; i < 100; i++) catcher();
    for (int i = 0; i < 50; i++) interrupted(), escaping();
}
