// A failed exec returns the kernel's error, and the caller goes on.
#include "check.h"

static char *arguments[] = {"name", NULL}, long_argument[200000], image[1 << 20];

static void check_file(const char *contents, mode_t mode, int error) {
    unlink("file");
    write_file("file", contents, strlen(contents), mode);
    CHECK_FAILS(execv("./file", arguments), error);
}

int main(int argc, char **argv) {
    CHECK_EQUAL(argc, 1);
    CHECK(strcmp(argv[0], "name") != 0);
    CHECK_FAILS(execv("missing", arguments), ENOENT);
    CHECK_FAILS(execv("", arguments), ENOENT);
    CHECK_FAILS(execv(".", arguments), EACCES);
    CHECK_FAILS(execv("/bin/sh/below", arguments), ENOTDIR);
    CHECK(symlink("loop", "loop") == 0 && mkfifo("fifo", 0755) == 0);
    CHECK_FAILS(execv("loop", arguments), ELOOP);
    CHECK_FAILS(execv("fifo", arguments), EACCES);
    check_file("#!/bin/sh\n", 0644, EACCES);
    check_file("", 0755, ENOEXEC);
    check_file("echo no header\n", 0755, ENOEXEC);
    check_file("\177ELF", 0755, ENOEXEC);
    check_file("#!\n", 0755, ENOEXEC);
    check_file("#!/no/such/interpreter\n", 0755, ENOENT);
    check_file("#!./file\n", 0755, ELOOP);

    CHECK_FAILS(syscall(SYS_execve, 64, arguments, environ), EFAULT);
    CHECK_FAILS(syscall(SYS_execve, argv[0], 64, environ), EFAULT);
    CHECK_FAILS(syscall(SYS_execve, argv[0], arguments, (char *[]){(char *)64, NULL}), EFAULT);
    CHECK_FAILS(syscall(SYS_execveat, 999, "file", arguments, environ, 0), EBADF);
    CHECK_FAILS(syscall(SYS_execveat, AT_FDCWD, argv[0], arguments, environ, 1), EINVAL);
    memset(long_argument, 'x', sizeof long_argument - 1);
    CHECK_FAILS(execl(argv[0], "name", long_argument, NULL), E2BIG);

    size_t length = read_file(argv[0], image, sizeof image);
    write_file("busy", image, length, 0755);
    CHECK(open("busy", O_WRONLY) >= 0);
    CHECK_FAILS(execv("busy", arguments), ETXTBSY);
    char *loader = memmem(image, length, "/ld-linux", strlen("/ld-linux"));
    loader[1] = 'X';
    write_file("no_loader", image, length, 0755);
    CHECK_FAILS(execv("no_loader", arguments), ENOENT);
}
