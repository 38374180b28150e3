// daemon COMMAND: leaves a process behind in a session of its own, and prints its id. That process waits for a line
// on standard input, and then runs the shell command.
#include "check.h"

int main(int argc, char **argv) {
    CHECK(argc == 2);
    CHECK_EQUAL(IN_CHILD({
        CHECK(setsid() > 0);
        pid_t daemon = fork();
        if (daemon == 0) _exit(getchar() != '\n' || system(argv[1]) != 0);
        dprintf(1, "%d\n", daemon);
    }), 0);
}
