// Code changes through a second mapping, through the file, and from another process.
#include "check.h"

int main(void) {
    int file = memfd_create("code", 0);
    CHECK(ftruncate(file, PAGE) == 0);
    uint8_t *code = mmap(NULL, PAGE, PROT_RX, MAP_SHARED, file, 0);
    uint8_t *alias = mmap(NULL, PAGE, PROT_RW, MAP_SHARED, file, 0);
    for (int value = 0; value < 100; value++) {
        write_return(alias, value);
        CHECK(call(code) == value && call(code) == value);
    }
    CHECK(pwrite(file, &(int){1000}, sizeof(int), 1) == sizeof(int));
    CHECK_EQUAL(call(code), 1000);
    CHECK_EQUAL(IN_CHILD(write_return(alias, 2000)), 0);
    CHECK_EQUAL(call(code), 2000);
}
