// Segments are aligned as they ask, zeroed past the file's end, and protected as they ask.
// @variants -pie -no-pie -static -static-pie
// @build -Wl,-z,max-page-size=0x200000
#include "check.h"

static _Alignas(0x200000) volatile char aligned[1] = {1};
static volatile char zeroed[3 * PAGE];
static const char constant[] = "constant";

int main(void) {
    volatile uintptr_t address = (uintptr_t)aligned;
    // Kernels before 6.10 ignore the alignment of a static PIE, and those before 5.10 that of any PIE.
    CHECK(address % 0x200000 == 0 || address > UINT32_MAX);
    printf("%d\n", address % 0x200000 == 0);
    for (size_t i = 0; i < sizeof zeroed; i++) CHECK_EQUAL(zeroed[i], 0);
    CHECK_EQUAL(IN_CHILD(*(volatile char *)constant = 0), -SIGSEGV);
    CHECK_EQUAL(IN_CHILD(*(volatile char *)main = 0), -SIGSEGV);
    CHECK_EQUAL(IN_CHILD(write_return((void *)zeroed, 0), call((void *)zeroed)), -SIGSEGV);
}
