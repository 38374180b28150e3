// Code goes with its mapping: munmap, mmap over it, and mremap away from it and onto it.
#include "check.h"

static uint8_t *code_returning(int value) {
    uint8_t *code = map(PAGE, PROT_RW);
    write_return(code, value);
    protect(code, PAGE, PROT_RX);
    CHECK_EQUAL(call(code), value);
    return code;
}

int main(void) {
    uint8_t *first = code_returning(1), *second = code_returning(2), bytes[RETURN_CODE_BYTES];
    CHECK(mremap(second, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, first) == first);
    CHECK_EQUAL(call(first), 2);
    CHECK_EQUAL(IN_CHILD(call(second)), -SIGSEGV);

    write_return(bytes, 3);
    write_file("code", bytes, sizeof bytes, 0644);
    CHECK(mmap(first, PAGE, PROT_RX, MAP_PRIVATE | MAP_FIXED, open("code", O_RDONLY), 0) == first);
    CHECK_EQUAL(call(first), 3);
    CHECK(munmap(first, PAGE) == 0);
    CHECK_EQUAL(IN_CHILD(call(first)), -SIGSEGV);

    // An RWX page stays writable when it moves and grows after its code has run.
    uint8_t *open_page = map(PAGE, PROT_RWX);
    write_return(open_page, 4);
    CHECK_EQUAL(call(open_page), 4);
    open_page = mremap(open_page, PAGE, 100 * PAGE, MREMAP_MAYMOVE);
    write_return(open_page, 5);
    write_return(open_page + 99 * PAGE, 6);
    CHECK(call(open_page) == 5 && call(open_page + 99 * PAGE) == 6);
}
