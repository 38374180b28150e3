// A process that gives up root can still start threads and programs. For anyone else, setuid fails alike.
#include "check.h"

THREAD(echo) {
    return argument;
}

int main(void) {
    CHECK(chdir("/") == 0);
    printf("%d\n", setuid(65534));
    CHECK(join_thread(start_thread(echo, main)) == main);
    CHECK_EQUAL(system("exit 3"), 3 << 8);
}
