// A program makes its own text writable, patches it, and gets the file's version back with MADV_DONTNEED.
#include "check.h"

extern char function[];
asm(".balign 4096; function: mov $1, %eax; ret; .balign 4096");

int main(void) {
    CHECK_EQUAL(call(function), 1);
    protect(function, PAGE, PROT_RWX);
    write_return(function, 2);
    protect(function, PAGE, PROT_RX);
    CHECK_EQUAL(call(function), 2);
    CHECK(madvise(function, PAGE, MADV_DONTNEED) == 0);
    CHECK_EQUAL(call(function), 1);
}
