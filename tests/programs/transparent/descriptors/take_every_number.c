// dup2 may claim any number, one after another.
#include "check.h"

int main(void) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    long limit = sysconf(_SC_OPEN_MAX);
    for (int target = ends[1] + 1; target < limit && target < 1100; target++) {
        char byte = 'x';
        CHECK_EQUAL(target % 2 ? dup2(ends[1], target) : dup3(ends[1], target, O_CLOEXEC), target);
        CHECK(write(target, &byte, 1) == 1 && read(ends[0], &byte, 1) == 1 && close(target) == 0);
    }
    CHECK_EQUAL(system("exit 3"), 3 << 8);
}
