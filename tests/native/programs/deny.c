// deny CALLS PROGRAM...: runs the program with the system calls named in CALLS denied, as a container would.
#include "../../programs/include/seccomp.h"

int main(int argc, char **argv) {
    CHECK(argc > 2);
    if (strstr(argv[1], "perf")) filter_system_call(SYS_perf_event_open, SECCOMP_RET_ERRNO | EPERM);
    if (strstr(argv[1], "ptrace")) filter_system_call(SYS_ptrace, SECCOMP_RET_ERRNO | EPERM);
    return execvp(argv[2], argv + 2);
}
