// In new user and process namespaces and an empty root, with no /proc, fork and exec still work. Where the kernel
// denies namespaces, it denies them alike.
// @build -static
#include "check.h"

static char image[4 << 20];

int main(int argc, char **argv) {
    if (argc > 1) return printf("process %d\n", getpid()) < 0;
    write_file("copy", image, read_file(argv[0], image, sizeof image), 0755);
    if (unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0 || chroot(".") != 0) return printf("denied: %d\n", errno) < 0;
    CHECK_EQUAL(IN_CHILD(CHECK(execl("/copy", "copy", "inside", NULL) == 0)), 0);
}
