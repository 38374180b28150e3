// With no descriptor to spare, new code, threads and forks still work.
#include "check.h"

THREAD(echo) {
    return argument;
}

int main(void) {
    struct rlimit limit = {64, 64};
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    int program = open("/proc/self/exe", O_RDONLY);
    while (dup(0) >= 0) {}
    CHECK_EQUAL(errno, EMFILE);
    CHECK(mmap(NULL, PAGE, PROT_RX, MAP_PRIVATE, program, 0) != MAP_FAILED);
    CHECK(join_thread(start_thread(echo, &limit)) == &limit);
    CHECK_EQUAL(IN_CHILD(_exit(3)), 3);
}
