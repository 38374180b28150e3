// 20,000 separate executable mappings, a third of the kernel's usual limit.
#include "check.h"

int main(void) {
    enum { COUNT = 20000 };
    uint8_t *area = map(COUNT * PAGE, PROT_RW);
    for (int i = 0; i < COUNT; i += 2) {
        write_return(area + i * PAGE, i);
        protect(area + i * PAGE, PAGE, PROT_RX);
        CHECK_EQUAL(call(area + i * PAGE), i);
    }
    CHECK(munmap(area, COUNT * PAGE) == 0);
}
