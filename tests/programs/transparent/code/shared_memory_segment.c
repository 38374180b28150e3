// System V shared memory holds code, and another segment takes its address.
#include "check.h"
#include <sys/shm.h>

int main(void) {
    void *address = NULL;
    for (int value = 0; value < 6; value += 2) {
        int segment = shmget(IPC_PRIVATE, PAGE, 0700);
        void *alias = shmat(segment, NULL, 0);
        CHECK(shmctl(segment, IPC_RMID, NULL) == 0);
        address = shmat(segment, address, SHM_RDONLY | SHM_EXEC | (address ? SHM_REMAP : 0));
        for (int step = 0; step < 2; step++) {
            write_return(alias, value + step);
            CHECK_EQUAL(call(address), value + step);
        }
    }
    CHECK(shmdt(address) == 0);
    CHECK_EQUAL(IN_CHILD(call(address)), -SIGSEGV);
}
