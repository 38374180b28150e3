// Parent and child put different code at one address. A page that fork drops or wipes takes its code with it.
#include "check.h"

int main(void) {
    uint8_t *code = map(PAGE, PROT_RWX);
    write_return(code, 1);
    CHECK_EQUAL(call(code), 1);
    CHECK_EQUAL(IN_CHILD(CHECK_EQUAL(call(code), 1), write_return(code, 2), _exit(call(code))), 2);
    CHECK_EQUAL(call(code), 1);

    CHECK(madvise(code, PAGE, MADV_WIPEONFORK) == 0);
    // Zero bytes decode as an addition to the byte that RAX points at.
    CHECK_EQUAL(IN_CHILD(asm volatile("xor %%eax, %%eax; call *%0" ::"D"(code) : "rax")), -SIGSEGV);
    CHECK(madvise(code, PAGE, MADV_DONTFORK) == 0);
    CHECK_EQUAL(IN_CHILD(call(code)), -SIGSEGV);
}
