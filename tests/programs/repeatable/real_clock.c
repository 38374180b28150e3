// No call that sets a clock reaches the kernel, which would answer these pointers with EFAULT.
#include "check.h"

int main(void) {
    CHECK_FAILS(syscall(SYS_clock_settime, CLOCK_REALTIME, 1), EPERM);
    CHECK_FAILS(syscall(SYS_clock_adjtime, CLOCK_REALTIME, 1), EPERM);
    CHECK_FAILS(syscall(SYS_settimeofday, 1, 0), EPERM);
    CHECK_FAILS(syscall(SYS_adjtimex, 1), EPERM);
}
