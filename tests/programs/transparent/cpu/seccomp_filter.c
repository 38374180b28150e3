// The program's own filter denies, traps and kills as it does natively, and a trap names the program's instruction.
#include "check.h"
#include "seccomp.h"

extern const char after_call[];

HANDLER(emulate) {
    CHECK(info->si_syscall == SYS_getpgrp && info->si_call_addr == after_call);
    CHECK(SAVED(RIP) == (greg_t)after_call && SAVED(RCX) == (greg_t)after_call);
    SAVED(RAX) = 1234;
}

int main(void) {
    filter_system_call(SYS_getppid, SECCOMP_RET_ERRNO | EDOM);
    filter_system_call(SYS_getpgrp, SECCOMP_RET_TRAP);
    filter_system_call(SYS_getsid, SECCOMP_RET_KILL_PROCESS);
    CHECK_FAILS(syscall(SYS_getppid), EDOM);
    handle(SIGSYS, emulate, 0);
    long result = SYS_getpgrp;
    asm volatile("syscall; after_call:" : "+a"(result)::"rcx", "r11", "memory");
    CHECK_EQUAL(result, 1234);
    CHECK_EQUAL(IN_CHILD(getsid(0)), -SIGSYS);
    CHECK_EQUAL(system("exit 3"), 3 << 8);
}
