// posix_spawn reports a failed exec to its caller, also from several threads at once.
#include "check.h"
#include <spawn.h>

THREAD(spawn_some) {
    char *arguments[] = {"true", NULL};
    pid_t child;
    for (int round = 0; round < 5; round++) {
        CHECK_EQUAL(posix_spawn(&child, "/no/such/program", NULL, NULL, arguments, environ), ENOENT);
        CHECK_EQUAL(posix_spawnp(&child, "true", NULL, NULL, arguments, environ), 0);
        CHECK_EQUAL(await(child), 0);
    }
    return NULL;
}

int main(void) {
    pthread_t other = start_thread(spawn_some, NULL);
    spawn_some(NULL);
    join_thread(other);
}
