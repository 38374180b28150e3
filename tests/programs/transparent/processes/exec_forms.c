// Each way of naming a program gives the new image its native arguments, name and AT_EXECFN.
#include "check.h"
#include <sys/auxv.h>

static char image[1 << 20], *many[20002];

int main(int argc, char **argv) {
    if (argv[0][0] != '/') {
        char name[16];
        prctl(PR_GET_NAME, name);
        printf("%d [%s] %s %s %d\n", argc, argv[0], (char *)getauxval(AT_EXECFN), name, !environ[0]);
        return 3;
    }
    char *arguments[] = {"other name", "", "two words", NULL}, *none[] = {NULL};
    CHECK(symlink(argv[0], "link") == 0);
    CHECK_EQUAL(IN_CHILD(execve("link", arguments, none)), 3);
    CHECK_EQUAL(IN_CHILD(syscall(SYS_execve, argv[0], arguments, NULL)), 3);
    CHECK_EQUAL(IN_CHILD(execv("/proc/self/exe", arguments)), 3);
    CHECK_EQUAL(IN_CHILD(fexecve(open(argv[0], O_RDONLY | O_CLOEXEC), arguments, environ)), 3);
    CHECK_EQUAL(IN_CHILD(fexecve(open(argv[0], O_PATH), arguments, environ)), 3);
    CHECK_EQUAL(IN_CHILD(syscall(SYS_execveat, open(".", O_PATH), "link", arguments, environ, 0)), 3);
    CHECK_FAILS(syscall(SYS_execveat, AT_FDCWD, "link", arguments, environ, AT_SYMLINK_NOFOLLOW), ELOOP);

    int memory = memfd_create("image", MFD_CLOEXEC);
    ssize_t length = read_file(argv[0], image, sizeof image);
    CHECK(write(memory, image, length) == length);
    CHECK_EQUAL(IN_CHILD(fexecve(memory, arguments, environ)), 3);

    for (size_t i = 0; i + 1 < LENGTH(many); i++) many[i] = "word";
    CHECK_EQUAL(IN_CHILD(execv(argv[0], many)), 3);
}
