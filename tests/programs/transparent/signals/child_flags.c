// SA_NOCLDSTOP, SA_NOCLDWAIT and an ignored SIGCHLD act on the kernel.
#include "check.h"

static volatile int code;

HANDLER(note) {
    code = info->si_code;
}

static void check_no_zombie(void) {
    if (fork() == 0) _exit(0);
    while (wait(NULL) == -1 && errno == EINTR) {}
    CHECK_EQUAL(errno, ECHILD);
    errno = 0;
}

int main(void) {
    handle(SIGCHLD, note, SA_NOCLDSTOP | SA_RESTART);
    pid_t child = fork();
    if (child == 0) _exit(raise(SIGSTOP) + 3);
    CHECK(waitpid(child, NULL, WUNTRACED) == child && code == 0);
    CHECK(kill(child, SIGCONT) == 0 && await(child) == 3);
    while (code == 0) sched_yield();
    CHECK_EQUAL(code, CLD_EXITED);

    handle(SIGCHLD, note, SA_NOCLDWAIT);
    check_no_zombie();
    signal(SIGCHLD, SIG_IGN);
    check_no_zombie();
}
