// The vDSO's clocks agree with the kernel's, and the legacy vsyscall page works where the kernel offers it.
#include "check.h"
#include <time.h>

static long nanoseconds(struct timespec time) {
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(void) {
    for (int i = 0; i < 100; i++) {
        struct timespec before, between, after;
        CHECK(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &before) == 0);
        CHECK(clock_gettime(CLOCK_MONOTONIC, &between) == 0);
        CHECK(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &after) == 0);
        CHECK(nanoseconds(before) <= nanoseconds(between) && nanoseconds(between) <= nanoseconds(after));
    }

    time_t (*volatile legacy_time)(time_t *) = (void *)0xffffffffff600400;
    time_t start = time(NULL), stored;
    int status = IN_CHILD(time_t now = legacy_time(&stored); CHECK(now >= start && now == stored));
    CHECK(status == 0 || status == -SIGSEGV);
    printf("%d\n", status);
}
