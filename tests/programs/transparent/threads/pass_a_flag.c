// Two threads hand a flag back and forth, which would take minutes if they took turns on a lock.
#include "check.h"

static atomic_long turn;

THREAD(take_turns) {
    for (long mine = (long)argument; mine < 100000; mine += 2) {
        // Yields now and then, for a machine with one processor.
        for (int spins = 1; turn != mine; spins++)
            if (spins % 200 == 0) sched_yield();
        turn++;
    }
    return NULL;
}

int main(void) {
    pthread_t other = start_thread(take_turns, (void *)1);
    take_turns(NULL);
    join_thread(other);
    CHECK_EQUAL(turn, 100000);
}
