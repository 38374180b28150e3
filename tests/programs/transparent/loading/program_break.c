// The break grows far, shrinks, and comes back zeroed.
// @variants -pie -no-pie -static -static-pie
#include "check.h"

int main(void) {
    const long growth = 512L << 20;
    for (int round = 0; round < 2; round++) {
        volatile char *start = sbrk(growth);
        CHECK(start != (void *)-1);
        CHECK_EQUAL(start[growth - 1], 0);
        start[growth - 1] = 1;
        CHECK(sbrk(-growth) == start + growth);
    }
    CHECK_EQUAL(syscall(SYS_brk, 1), sbrk(0));
}
