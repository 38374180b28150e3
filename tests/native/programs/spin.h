#pragma once
#include <time.h>

static inline long cpu_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

// Uses this much of the thread's CPU time in the calling function, however busy the machine is.
static inline __attribute__((always_inline)) void spin(long microseconds) {
    for (long end = cpu_microseconds() + microseconds; cpu_microseconds() < end;)
        for (volatile int turn = 0; turn < 20000; turn++) {}
}
