// A fork succeeds whatever the other threads hold, and the child can run new code.
#include "check.h"

static atomic_bool done;

static void run_new_code(int value) {
    uint8_t *code = map(PAGE, PROT_RW);
    write_return(code, value);
    protect(code, PAGE, PROT_RX);
    CHECK_EQUAL(call(code), value);
    munmap(code, PAGE);
}

THREAD(keep_translating) {
    for (int value = 0; !done; value++) run_new_code(value);
    return NULL;
}

int main(void) {
    pthread_t first = start_thread(keep_translating, NULL), second = start_thread(keep_translating, NULL);
    for (int round = 0; round < 50; round++) CHECK_EQUAL(IN_CHILD(run_new_code(round)), 0);
    done = true;
    join_thread(first);
    join_thread(second);
}
