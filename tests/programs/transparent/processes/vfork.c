// A vfork child shares memory and suspends its parent, but has its own handlers and descriptors.
#include "check.h"

static volatile int cell, handled;

HANDLER(note) {
    handled++;
}

int main(void) {
    handle(SIGUSR1, note, 0);
    pid_t child = vfork();
    if (child == 0) {
        usleep(10000);
        signal(SIGUSR1, SIG_DFL);
        for (int descriptor = 900; descriptor < 1024; descriptor++) close(dup2(0, descriptor));
        execl("/no/such/program", "missing", NULL);
        cell = errno;
        execl("/bin/sh", "sh", "-c", "exit 3", NULL);
        _exit(1);
    }
    CHECK_EQUAL(cell, ENOENT);
    CHECK_EQUAL(await(child), 3);
    CHECK(raise(SIGUSR1) == 0 && handled == 1);

    child = vfork();
    if (child == 0) _exit(kill(getpid(), SIGKILL));
    CHECK_EQUAL(await(child), -SIGKILL);
    CHECK_EQUAL(system("exit 4"), 4 << 8);
}
