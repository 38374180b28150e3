// An instruction spans two pages, and only the second one changes. So does the target of a linked jump.
#include "check.h"

int main(void) {
    uint8_t *first = map(2 * PAGE, PROT_RWX), *second = first + PAGE;
    write_return(second - 1, 0);
    first[0] = 0xe9;
    memcpy(first + 1, &(int){PAGE + 64 - 5}, sizeof(int));
    protect(first, PAGE, PROT_RX);
    for (int value = 0; value < 100; value++) {
        memcpy(second, &value, sizeof value);
        write_return(second + 64, -value);
        CHECK(call(second - 1) == value && call(first) == -value);
    }
}
