// A process may exit while its threads spawn and work. Every child that it leaves behind still ends.
// @uses exact/exit_only.S
#include "check.h"
#include <spawn.h>

THREAD(spawn) {
    for (pid_t child;;)
        if (posix_spawn(&child, argument, NULL, NULL, (char *[]){argument, NULL}, environ) == 0) waitpid(child, NULL, 0);
    return NULL;
}

THREAD(work) {
    for (;;) munmap((void *)PAGE, PAGE);
    return NULL;
}

int main(int argc UNUSED, char **argv) {
    for (int round = 0; round < 10; round++) {
        int ends[2];
        char byte;
        CHECK(pipe(ends) == 0);
        CHECK_EQUAL(IN_CHILD(start_thread(spawn, argv[1]), start_thread(work, NULL), usleep(20000)), 0);
        CHECK(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 0);
    }
}
