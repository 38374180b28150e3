// mlockall answers as it does natively: the engine's reservations do not count against the program.
// @build -static
#include "check.h"

int main(void) {
    // The limit does not bind root.
    if (getuid() == 0) CHECK(setuid(65534) == 0);
    printf("%d\n", mlockall(MCL_CURRENT | MCL_FUTURE));
    *map(PAGE, PROT_RW) = 1;
    CHECK_EQUAL(IN_CHILD(), 0);
    CHECK(munlockall() == 0);
}
