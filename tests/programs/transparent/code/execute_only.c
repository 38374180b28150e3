// Code on a page that may only be executed runs, and reading it does what it does natively.
#include "check.h"

int main(void) {
    volatile uint8_t *code = map(PAGE, PROT_RW);
    write_return((void *)code, 7);
    protect((void *)code, PAGE, PROT_EXEC);
    CHECK_EQUAL(call((void *)code), 7);
    printf("%d\n", IN_CHILD(_exit(code[0])));
}
