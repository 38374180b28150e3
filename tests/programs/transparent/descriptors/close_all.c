// After every way of closing all descriptors, and a chdir, children are still followed and the report is written.
#include "check.h"

int main(void) {
    for (int descriptor = 3; descriptor < 2048; descriptor++) close(descriptor);
    CHECK_EQUAL(system("exit 3"), 3 << 8);
    for (int descriptor = 3; descriptor < 2048; descriptor++) CHECK_FAILS(close(descriptor), EBADF);
    CHECK(syscall(SYS_close_range, 3, ~0U, CLOSE_RANGE_CLOEXEC) == 0);
    CHECK_EQUAL(system("exit 4"), 4 << 8);
    CHECK(syscall(SYS_close_range, 0, ~0U, 0) == 0);
    CHECK(chdir("/") == 0);
    CHECK_EQUAL(system("exit 5"), 5 << 8);
}
