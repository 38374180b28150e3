// Code on an RWX page changes often, then rests, then changes again, beside data that changes all the time.
#include "check.h"

int main(void) {
    uint8_t *page = map(PAGE, PROT_RWX);
    volatile uint8_t *data = page + 100;
    for (int value = 0; value < 2000; value++) {
        write_return(page, value);
        for (int calls = value % 500 == 0 ? 200000 : 2; calls > 0; calls--) CHECK_EQUAL(call(page), value);
        ++*data;
        CHECK_EQUAL(call(page), value);
    }
}
