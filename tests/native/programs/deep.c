// Works below 500 frames of about FRAME bytes, inside a signal handler and a callback from the C library.
#include "spin.h"
#include <signal.h>
#include <stdlib.h>

static int leaf(const void *a, const void *b) {
    spin(300000);
    return a < b;
}

static void handler(int number) {
    int pair[2] = {number, 0};
    qsort(pair, 2, sizeof *pair, leaf);
}

__attribute__((noipa)) int descend(int depth) {
    volatile char padding[FRAME - 16];
    padding[0] = depth;
    return (depth > 1 ? descend(depth - 1) : raise(SIGUSR1)) + padding[0];
}

int main(void) {
    signal(SIGUSR1, handler);
    descend(500);
}
