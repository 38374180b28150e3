// Calls that the engine emulates reject bad arguments as the kernel does.
#include "check.h"
#include <asm/prctl.h>

int main(void) {
    const long bad = 64;
    uint64_t action[4] = {0};
    CHECK_FAILS(syscall(SYS_rt_sigaction, SIGUSR1, bad, NULL, 8), EFAULT);
    CHECK_FAILS(syscall(SYS_rt_sigaction, SIGUSR1, NULL, bad, 8), EFAULT);
    CHECK_FAILS(syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, 4), EINVAL);
    CHECK_FAILS(syscall(SYS_rt_sigaction, SIGKILL, action, NULL, 8), EINVAL);
    CHECK_FAILS(syscall(SYS_rt_sigaction, 0, action, NULL, 8), EINVAL);
    CHECK_FAILS(syscall(SYS_rt_sigaction, 65, NULL, action, 8), EINVAL);
    CHECK_FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, bad, NULL, 8), EFAULT);
    CHECK_FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, main, 8), EFAULT);
    CHECK_FAILS(syscall(SYS_rt_sigprocmask, 9, action, NULL, 8), EINVAL);
    CHECK_FAILS(syscall(SYS_rt_sigsuspend, bad, 8), EFAULT);
    CHECK_FAILS(syscall(SYS_ppoll, NULL, 0, NULL, bad, 8), EFAULT);
    CHECK_FAILS(syscall(SYS_sigaltstack, bad, NULL), EFAULT);
    CHECK_FAILS(syscall(SYS_arch_prctl, ARCH_GET_GS, bad), EFAULT);
    CHECK_FAILS(syscall(SYS_readlink, "/proc/self/exe", bad, 100), EFAULT);
    CHECK_FAILS(syscall(SYS_readlink, "/proc/self/exe", action, 0), EINVAL);
    CHECK_FAILS(syscall(SYS_open, bad, O_RDONLY), EFAULT);
    CHECK_FAILS(syscall(SYS_mprotect, 1, PAGE, PROT_RX), EINVAL);
    CHECK_FAILS(syscall(SYS_munmap, PAGE, -PAGE), EINVAL);
    CHECK_FAILS(syscall(SYS_mmap, NULL, 0, PROT_RX, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), EINVAL);
    CHECK_FAILS(syscall(SYS_mmap, NULL, PAGE, PROT_RX, MAP_PRIVATE, 999, 0), EBADF);
    CHECK_FAILS(syscall(SYS_close_range, 9, 3, 0), EINVAL);
}
