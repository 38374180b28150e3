// A thread spins on a jump to itself until another thread patches the jump.
#include "check.h"

static atomic_int entered;

THREAD(spin) {
    entered++;
    return (void *)(long)call(argument);
}

int main(void) {
    volatile uint8_t *code = map(PAGE, PROT_RWX);
    for (int round = 0; round < 30; round++) {
        code[0] = 0xeb;
        code[1] = 0xfe;
        write_return((void *)(code + 2), round);
        pthread_t spinner = start_thread(spin, (void *)code);
        while (entered == round) sched_yield();
        usleep(500);
        code[1] = 0;
        CHECK_EQUAL(join_thread(spinner), round);
    }
}
