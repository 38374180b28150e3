// Dumps and zeroes from two threads, and prints. Only `work` is meant to be collected.
// @build -g
#include <pthread.h>
#include <valgrind/callgrind.h>

static volatile int sink;

__attribute__((noipa)) void work(int rounds) {
    while (rounds--) sink++;
}

static void *second_thread(void *unused) {
    work(50);
    CALLGRIND_DUMP_STATS_AT("second thread");
    work(7);
    return unused;
}

int main(void) {
    pthread_t thread;
    work(100);
    CALLGRIND_ZERO_STATS;
    work(10);
    CALLGRIND_DUMP_STATS;
    work(20);
    pthread_create(&thread, NULL, second_thread, NULL);
    pthread_join(thread, NULL);
    VALGRIND_PRINTF("%d %5u %-4x| %03d %s %c %ld %llu %%\n", -3, 4, 255, 7, "text", 'c', -(1L << 40), 1ULL << 63);
    work(1);
    return RUNNING_ON_VALGRIND ? 3 : 0;
}
