// One thread rewrites a function and hands it over; the other serialises, as the manuals require, and calls it.
#include "check.h"
#include <cpuid.h>
#include <semaphore.h>

enum { ROUNDS = 300 };
static sem_t written, called;

THREAD(write_versions) {
    for (int value = 0; value < ROUNDS; value++) {
        write_return(argument, value);
        CHECK(sem_post(&written) == 0 && sem_wait(&called) == 0);
    }
    return NULL;
}

int main(void) {
    uint8_t *code = map(PAGE, PROT_RWX);
    CHECK(sem_init(&written, 0, 0) == 0 && sem_init(&called, 0, 0) == 0);
    pthread_t writer = start_thread(write_versions, code);
    for (int value = 0; value < ROUNDS; value++) {
        CHECK(sem_wait(&written) == 0 && __get_cpuid_max(0, NULL) > 0);
        CHECK_EQUAL(call(code), value);
        CHECK(sem_post(&called) == 0);
    }
    join_thread(writer);
}
