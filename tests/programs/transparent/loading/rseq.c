// Either restartable sequences work or registration fails with ENOSYS; threads know their processor both ways.
#include "check.h"
#include <linux/rseq.h>

extern const unsigned __rseq_size __attribute__((weak));

THREAD(ask_processor) {
    static _Thread_local struct rseq area;
    bool registered = &__rseq_size && __rseq_size > 0;
    if (!registered) CHECK(syscall(SYS_rseq, &area, 32, 0, 0) == 0 || errno == ENOSYS);

    int processor = stay_on_this_processor();
    for (int i = 0; i < 1000; i++) CHECK_EQUAL(sched_getcpu(), processor);
    return NULL;
}

int main(void) {
    pthread_t first = start_thread(ask_processor, NULL), second = start_thread(ask_processor, NULL);
    join_thread(first);
    join_thread(second);
}
