// Cancellation and setgid use the C library's own signals, and cancellation unwinds through the signal frame.
// @build -fexceptions
#include "check.h"

static atomic_int started, cleaned;

static void clean_up(void *argument UNUSED) {
    cleaned++;
}

THREAD(block) {
    pthread_cleanup_push(clean_up, NULL);
    started++;
    for (;;) pause();
    pthread_cleanup_pop(0);
    return NULL;
}

THREAD(spin) {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    started++;
    for (;;) {}
    return NULL;
}

int main(void) {
    pthread_t blocked = start_thread(block, NULL), spinning = start_thread(spin, NULL);
    while (started < 2) sched_yield();
    CHECK(setgid(getgid()) == 0);
    CHECK(pthread_cancel(blocked) == 0 && pthread_cancel(spinning) == 0);
    CHECK(join_thread(blocked) == PTHREAD_CANCELED && join_thread(spinning) == PTHREAD_CANCELED);
    CHECK_EQUAL(cleaned, 1);
}
