// A stop and a continue are invisible to a blocked call.
#include "check.h"
#include <poll.h>

int main(void) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) _exit(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 1000000));
    for (int round = 0; round < 5; round++) {
        usleep(5000);
        CHECK(kill(child, SIGSTOP) == 0 && waitpid(child, NULL, WUNTRACED) == child && kill(child, SIGCONT) == 0);
    }
    CHECK(write(ends[1], "x", 1) == 1);
    CHECK_EQUAL(await(child), 1);
}
