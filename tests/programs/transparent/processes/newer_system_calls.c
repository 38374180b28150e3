// Newer and unassigned system calls get the kernel's own answers.
#include "check.h"
#include <linux/io_uring.h>
#include <linux/openat2.h>

#define SHOW(call) (errno = 0, dprintf(1, "%s: %ld", #call, (long)(call)), dprintf(1, ", errno %d\n", errno))

int main(void) {
    struct open_how how = {.flags = O_RDONLY, .resolve = RESOLVE_BENEATH};
    struct io_uring_params parameters = {0};
    write_file("from", "contents", 8, 0644);
    SHOW(copy_file_range(open("from", O_RDONLY), NULL, creat("to", 0644), NULL, 100, 0));
    SHOW(syscall(SYS_openat2, AT_FDCWD, "to", &how, sizeof how));
    SHOW(syscall(SYS_openat2, AT_FDCWD, "../to", &how, sizeof how));
    SHOW(syscall(SYS_io_uring_setup, 4, &parameters));
    SHOW(syscall(SYS_pidfd_open, getpid(), 0));
    SHOW(syscall(SYS_membarrier, 0, 0, 0) > 0);
    SHOW(syscall(1000));
    SHOW(syscall(-1));
}
