// read_only DIRECTORY COMMAND [ARGS...]: runs a command that can write to no file system, but for that directory.
#include "namespaces.h"

int main(int argc, char **argv) {
    struct mount_attr lock = {.attr_set = MOUNT_ATTR_RDONLY}, unlock = {.attr_clr = MOUNT_ATTR_RDONLY};
    CHECK(argc >= 3);
    enter_namespaces(0);
    CHECK(mount(argv[1], argv[1], NULL, MS_BIND, NULL) == 0);
    CHECK(mount_setattr(AT_FDCWD, "/", AT_RECURSIVE, &lock, sizeof lock) == 0);
    CHECK(mount_setattr(AT_FDCWD, argv[1], 0, &unlock, sizeof unlock) == 0);
    CHECK_FAILS(access(".", W_OK), EROFS);
    CHECK_FAILS(access("/tmp", W_OK), EROFS);
    CHECK(execvp(argv[2], argv + 2) == 0);
}
