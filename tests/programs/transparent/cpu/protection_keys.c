// A key guards data and is kept in signal frames, and code runs from a page whose key denies all access.
// @needs ospke
#include "check.h"

static int key;

HANDLER(expect_key_fault) {
    _exit(info->si_code == SEGV_PKUERR && (int)info->si_pkey == key ? 3 : 1);
}

HANDLER(ignore) {}

int main(void) {
    volatile uint8_t *page = map(PAGE, PROT_RW);
    write_return((void *)page, 7);
    CHECK((key = pkey_alloc(0, 0)) > 0 && pkey_mprotect((void *)page, PAGE, PROT_RWX, key) == 0);
    CHECK(pkey_set(key, PKEY_DISABLE_ACCESS) == 0);
    CHECK_EQUAL(call((void *)page), 7);
    CHECK_EQUAL(IN_CHILD(handle(SIGSEGV, expect_key_fault, 0), _exit(page[0])), 3);

    handle(SIGUSR1, ignore, 0);
    CHECK(pkey_set(key, 0) == 0 && raise(SIGUSR1) == 0 && pkey_get(key) == 0);
    write_return((void *)page, 8);
    CHECK_EQUAL(call((void *)page), 8);
}
