// A backtrace from a handler crosses the signal frame and shows the program's own addresses, and its code reads
// back unchanged.
// @build -static
#include "check.h"
#include <execinfo.h>

HANDLER(show_stack) {
    void *frames[32];
    int depth = backtrace(frames, LENGTH(frames));
    CHECK(depth >= 8);
    for (int i = 0; i < depth; i++) dprintf(1, "%p %016lx\n", frames[i], *(unsigned long *)frames[i]);
}

static NOINLINE int descend(int depth) {
    return depth ? descend(depth - 1) + 1 : raise(SIGUSR1);
}

int main(void) {
    handle(SIGUSR1, show_stack, 0);
    CHECK_EQUAL(descend(5), 5);
}
