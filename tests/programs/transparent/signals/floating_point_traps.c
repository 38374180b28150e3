// An unmasked SSE or x87 exception reports the program's own instruction.
// @build -no-pie -lm
#include "check.h"
#include <fenv.h>

static sigjmp_buf recovery;

HANDLER(describe) {
    dprintf(1, "code %d address %p rip %llx\n", info->si_code, info->si_addr, SAVED(RIP));
    siglongjmp(recovery, 1);
}

#define DIVIDE_BY_ZERO(type)          \
    if (!sigsetjmp(recovery, 1)) {    \
        volatile type zero = 0;       \
        feenableexcept(FE_DIVBYZERO); \
        zero = 1 / zero;              \
        asm volatile("fwait");        \
        CHECK(false);                 \
    }

int main(void) {
    handle(SIGFPE, describe, 0);
    DIVIDE_BY_ZERO(double)
    DIVIDE_BY_ZERO(long double)
}
