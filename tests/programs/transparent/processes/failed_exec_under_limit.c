// After an exec has failed, a limit on address space still leaves the program its room. A link to its own `exe` works.
#include "check.h"

int main(int argc, char **argv) {
    if (argc > 1) return 3;
    CHECK(symlink("/proc/self/exe", "again") == 0);
    CHECK_EQUAL(IN_CHILD(execl("again", "again", "once", NULL)), 3);

    // Root could raise the limit again.
    CHECK(close(creat("empty", 0777)) == 0 && (getuid() != 0 || setuid(65534) == 0));
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){512 << 20, 512 << 20}) == 0);
    CHECK_FAILS(execv("./empty", argv), ENOEXEC);
    *map(64 << 20, PROT_RW) = 1;
}
