// Processes that share memory or descriptors without being threads.
#include "check.h"

static volatile int cell;

static int set_cell(void *value) {
    cell = (long)value;
    return 3;
}

static int open_one(void *argument UNUSED) {
    return dup(0);
}

static int run(int (*body)(void *), int flags, long argument) {
    return await(clone(body, map(16 * PAGE, PROT_RW) + 16 * PAGE, flags, (void *)argument));
}

int main(void) {
    CHECK(run(set_cell, SIGCHLD, 1) == 3 && cell == 0);
    CHECK(run(set_cell, CLONE_VM | SIGCHLD, 2) == 3 && cell == 2);
    CHECK(run(set_cell, CLONE_VM | CLONE_SIGHAND, 4) == 3 && cell == 4);
    CHECK(run(set_cell, CLONE_VFORK | SIGCHLD, 5) == 3 && cell == 4);
    CHECK(close(run(open_one, CLONE_FILES | SIGCHLD, 0)) == 0);
    CHECK_FAILS(clone(set_cell, map(PAGE, PROT_RW) + PAGE, CLONE_THREAD, NULL), EINVAL);
}
