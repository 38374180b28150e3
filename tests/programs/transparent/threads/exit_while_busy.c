// A process ends while its other threads run, translate and start more threads.
#include "check.h"

THREAD(rewrite) {
    uint8_t *code = map(PAGE, PROT_RWX);
    for (int value = 0;; value++) {
        write_return(code, value);
        CHECK_EQUAL(call(code), value);
        if (value == 20 && argument) start_thread(rewrite, NULL);
    }
    return NULL;
}

int main(void) {
    for (int round = 0; round < 30; round++)
        CHECK_EQUAL(IN_CHILD(start_thread(rewrite, &round), usleep(round * 50), _exit(3)), 3);
}
