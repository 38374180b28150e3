// The process goes on after its first thread has ended.
// @status 6
#include "check.h"

THREAD(outlive) {
    join_thread((pthread_t)argument);
    printf("%d\n", IN_CHILD(_exit(2)));
    exit(6);
}

int main(void) {
    start_thread(outlive, (void *)pthread_self());
    pthread_exit(NULL);
}
