// The child of a fork goes on from its parent's stack, and a thread starts its own.
// @calls forker 1
// @calls in_child 100000
// @calls in_thread 4 * 100000
// @path main;forker;in_child
// @path worker;in_thread
// @never main;*;worker
#include "check.h"

static volatile int sink;

NOINLINE void in_child(void) {
    sink++;
}

NOINLINE void in_thread(void) {
    sink++;
}

NOINLINE void forker(void) {
    CHECK_EQUAL(IN_CHILD(for (int i = 0; i < 100000; i++) in_child()), 0);
}

THREAD(worker) {
    for (int i = 0; i < 100000; i++) in_thread();
    return NULL;
}

int main(void) {
    pthread_t threads[4];
    for (size_t i = 0; i < LENGTH(threads); i++) threads[i] = start_thread(worker, NULL);
    forker();
    for (size_t i = 0; i < LENGTH(threads); i++) join_thread(threads[i]);
}
