// A W^X compiler changes one function and leaves its neighbour alone. Neither runs while the page is not executable.
#include "check.h"

int main(void) {
    uint8_t *page = map(PAGE, PROT_RW);
    write_return(page + 64, -1);
    for (int value = 0; value < 300; value++) {
        write_return(page, value / 2);
        protect(page, PAGE, value % 3 ? PROT_RX : PROT_RWX);
        CHECK(call(page) == value / 2 && call(page + 64) == -1);
        protect(page, PAGE, PROT_RW);
    }
    CHECK_EQUAL(IN_CHILD(call(page + 64)), -SIGSEGV);
}
