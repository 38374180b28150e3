// clone3 honours its structure's size and CLONE_CLEAR_SIGHAND, or is absent.
#include "check.h"
#include <linux/sched.h>

HANDLER(ignore) {}

int main(void) {
    if (syscall(SYS_clone3, NULL, 0) == -1 && errno == ENOSYS) return 0;
    handle(SIGUSR1, ignore, 0);
    int descriptor = -1;
    struct {
        struct clone_args known;
        uint64_t future;
    } request = {{.flags = CLONE_CLEAR_SIGHAND | CLONE_PIDFD, .pidfd = (uintptr_t)&descriptor, .exit_signal = SIGCHLD}, 0};

    size_t sizes[] = {CLONE_ARGS_SIZE_VER0, sizeof request};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        pid_t child = syscall(SYS_clone3, &request, sizes[i]);
        if (child == 0) _exit(kill(getpid(), SIGUSR1));
        CHECK_EQUAL(await(child), -SIGUSR1);
        CHECK(close(descriptor) == 0);
    }
    CHECK_FAILS(syscall(SYS_clone3, &request, 8), EINVAL);
    CHECK_FAILS(syscall(SYS_clone3, 64, sizeof request), EFAULT);
    request.future = 1;
    CHECK_FAILS(syscall(SYS_clone3, &request, sizeof request), E2BIG);
}
