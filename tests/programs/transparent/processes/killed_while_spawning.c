// The child of a vfork may die of a signal at any moment, and its parent goes on.
#include "check.h"

static _Atomic pid_t victim;

THREAD(kill_children) {
    for (pid_t child; (child = atomic_exchange(&victim, 0)) >= 0; sched_yield())
        if (child > 0) kill(child, SIGTERM);
    return NULL;
}

int main(void) {
    pthread_t killer = start_thread(kill_children, NULL);
    for (volatile int round = 0; round < 100; round++) {
        int status;
        pid_t child = vfork();
        if (child == 0)
            for (victim = syscall(SYS_getpid);;) syscall(SYS_munmap, PAGE, PAGE);
        CHECK(waitpid(child, &status, 0) == child && status == SIGTERM);
    }
    victim = -1;
    join_thread(killer);
}
