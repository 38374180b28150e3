// container COMMAND [ARGS...]: runs a command under a seccomp filter like a container's, only stricter.
#include "seccomp.h"

static const int forbidden[] = {
    SYS_ptrace,  SYS_personality, SYS_perf_event_open, SYS_process_vm_readv, SYS_process_vm_writev, SYS_rseq,
    SYS_unshare, SYS_setns,       SYS_mount,           SYS_userfaultfd,      SYS_io_uring_setup,    SYS_bpf,
    SYS_kcmp,    SYS_modify_ldt,  SYS_pidfd_getfd,     SYS_keyctl,           SYS_name_to_handle_at,
};
// What a filter that is older than the kernel does not know.
static const int unknown[] = {SYS_clone3, SYS_close_range, SYS_faccessat2, SYS_openat2, SYS_pidfd_open};

int main(int argc, char **argv) {
    CHECK(argc >= 2);
    for (size_t i = 0; i < LENGTH(forbidden); i++) filter_system_call(forbidden[i], SECCOMP_RET_ERRNO | EPERM);
    for (size_t i = 0; i < LENGTH(unknown); i++) filter_system_call(unknown[i], SECCOMP_RET_ERRNO | ENOSYS);
    CHECK_FAILS(syscall(SYS_personality, 0xffffffff), EPERM);
    CHECK(execvp(argv[1], argv + 1) == 0);
}
