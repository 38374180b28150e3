// Four threads each rewrite and call their own function, all on one page.
#include "check.h"

THREAD(rewrite) {
    for (int value = 0; value < 2000; value++) {
        write_return(argument, value);
        CHECK_EQUAL(call(argument), value);
    }
    return NULL;
}

int main(void) {
    uint8_t *page = map(PAGE, PROT_RWX);
    pthread_t threads[4];
    for (size_t i = 0; i < LENGTH(threads); i++) threads[i] = start_thread(rewrite, page + 256 * i);
    for (size_t i = 0; i < LENGTH(threads); i++) join_thread(threads[i]);
}
