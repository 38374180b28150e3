// Children that share their parent's memory, are not waited for as by vfork, and exec, leave nothing behind in it.
#include "check.h"

#define CHILDREN 12

static int execute(void *argument UNUSED) {
    execl("/nonexistent", "nothing", NULL);
    return execl("/proc/self/exe", "child", "leave", NULL);
}

static long mapped_pages(void) {
    char text[256];
    read_file("/proc/self/statm", text, sizeof text);
    return atol(text);
}

int main(int argc, char **argv UNUSED) {
    if (argc > 1) return 7;
    uint8_t *stack = map(16 * PAGE, PROT_RW) + 16 * PAGE;
    long settled = 0;
    for (int child = 0; child < CHILDREN; child++) {
        CHECK_EQUAL(await(clone(execute, stack, CLONE_VM | SIGCHLD, NULL)), 7);
        // The engine takes memory for new code, and the first reading runs some after it has read.
        if (child < 2) settled = mapped_pages();
    }
    CHECK_EQUAL(mapped_pages(), settled);
}
