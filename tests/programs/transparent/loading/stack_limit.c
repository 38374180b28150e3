// The stack grows to its limit and no further, and the overflow can be caught.
#include "check.h"

enum { LIMIT = 4 << 20 };
static char *top;

HANDLER(overflowed) {
    long depth = top - (char *)info->si_addr;
    CHECK(depth > LIMIT - (256 << 10) && depth <= LIMIT + PAGE);
    // The call itself faults, not any store below the slot that it fills.
    CHECK_EQUAL(info->si_addr, SAVED(RSP) - 8);
    _exit(0);
}

int main(void) {
    struct rlimit limit = {LIMIT, LIMIT};
    CHECK(setrlimit(RLIMIT_STACK, &limit) == 0);
    use_alternate_stack(0);
    handle(SIGSEGV, overflowed, SA_ONSTACK);
    top = __builtin_frame_address(0);
    asm volatile("1: nop; call 1b");
    return 1;
}
