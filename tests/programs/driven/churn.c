// churn threads|processes: prints its id. Then, for each number that it reads, it runs that many threads or programs
// one after another, and says so.
// @build -static
#include "check.h"
#include <spawn.h>

THREAD(nothing) {
    return NULL;
}

// By turns through fork and through vfork, whose bookkeeping differs.
static void run_program(char *path, bool by_fork) {
    pid_t child;
    char *arguments[] = {path, NULL};
    if (by_fork) CHECK_EQUAL(IN_CHILD(CHECK(execv(path, arguments) == 0)), 0);
    else CHECK(posix_spawn(&child, path, NULL, NULL, arguments, environ) == 0 && await(child) == 0);
}

int main(int argc, char **argv) {
    if (argc == 1) return 0;
    dprintf(1, "%d\n", getpid());
    for (int times; scanf("%d", &times) == 1; dprintf(1, "ran %d.\n", times))
        for (int i = 0; i < times; i++)
            if (strcmp(argv[1], "threads") == 0) join_thread(start_thread(nothing, NULL));
            else run_program(argv[0], i % 2);
}
