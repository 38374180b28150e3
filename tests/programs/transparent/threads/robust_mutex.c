// The kernel still marks the mutexes of a thread that dies holding them.
#include "check.h"

static pthread_mutex_t mutex;

THREAD(lock_and_die) {
    CHECK(pthread_mutex_lock(&mutex) == 0);
    return NULL;
}

int main(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex, &attributes);
    join_thread(start_thread(lock_and_die, NULL));
    CHECK_EQUAL(pthread_mutex_lock(&mutex), EOWNERDEAD);
}
