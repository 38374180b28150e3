// An mprotect that fails at a hole has changed the pages before it, and no others.
#include "check.h"

int main(void) {
    uint8_t *pages = memset(map(5 * PAGE, PROT_RW), 0xc3, 5 * PAGE);
    CHECK(munmap(pages + 3 * PAGE, PAGE) == 0);
    CHECK_FAILS(mprotect(pages, 5 * PAGE, PROT_RX), ENOMEM);
    ((void (*)(void))(pages + 2 * PAGE))();
    CHECK_EQUAL(IN_CHILD(((void (*)(void))(pages + 4 * PAGE))()), -SIGSEGV);
}
