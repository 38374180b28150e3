// A static program on another C library, whose threads, cancellation, signals and posix_spawn work differently.
// @compiler musl-gcc
// @build -static
#include "check.h"

HANDLER(announce) {
    printf("signal %d\n", number);
}

THREAD(format) {
    char *text;
    CHECK(asprintf(&text, "%ld %.20Lg", (long)argument, 1.0L / (long)argument) > 0);
    return text;
}

THREAD(sleep_forever) {
    while (pause() < 0) continue;
    return NULL;
}

int main(void) {
    pthread_t sleeper = start_thread(sleep_forever, NULL);
    for (long i = 1; i <= 20; i++) puts(join_thread(start_thread(format, (void *)i)));
    // musl makes every other thread repeat this call, by a signal.
    CHECK(setgid(getgid()) == 0);
    CHECK(pthread_cancel(sleeper) == 0 && join_thread(sleeper) == PTHREAD_CANCELED);
    handle(SIGUSR1, announce, 0);
    raise(SIGUSR1);
    CHECK_EQUAL(system("exit 3"), 3 << 8);
}
