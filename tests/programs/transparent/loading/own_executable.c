// Every spelling of /proc/self/exe leads to the program.
#include "check.h"
#include <limits.h>

static char own_path[PATH_MAX];
static struct stat own;

static void check_link(int directory, const char *link) {
    char target[PATH_MAX] = "";
    CHECK_EQUAL(readlinkat(directory, link, target, sizeof target), strlen(own_path));
    CHECK(strcmp(target, own_path) == 0);
    CHECK_EQUAL(readlinkat(directory, link, target, 3), 3);

    struct stat found;
    struct statx extended;
    CHECK(fstatat(directory, link, &found, 0) == 0 && found.st_ino == own.st_ino);
    CHECK(statx(directory, link, 0, STATX_INO, &extended) == 0 && extended.stx_ino == own.st_ino);
    CHECK(fstatat(directory, link, &found, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(found.st_mode));
    CHECK(fstat(openat(directory, link, O_RDONLY), &found) == 0 && found.st_ino == own.st_ino);
}

int main(int argc UNUSED, char **argv) {
    char path[PATH_MAX] = "";
    CHECK(realpath(argv[0], own_path) && stat(own_path, &own) == 0);
    CHECK(readlink("/proc/self/exe", path, sizeof path) > 0 && strcmp(path, own_path) == 0);
    check_link(AT_FDCWD, "/proc/self/exe");
    check_link(AT_FDCWD, "/proc/thread-self/exe");
    check_link(open("/proc/self", O_RDONLY | O_DIRECTORY), "exe");
    sprintf(path, "/proc/%d/exe", getpid());
    check_link(AT_FDCWD, path);
    CHECK_EQUAL(IN_CHILD(sprintf(path, "/proc/%d/exe", getpid()), check_link(AT_FDCWD, path)), 0);

    CHECK(symlink("elsewhere", "exe") == 0);
    CHECK_EQUAL(readlink("exe", path, sizeof path), strlen("elsewhere"));
}
