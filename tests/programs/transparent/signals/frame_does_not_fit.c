// A signal that has nowhere to go, and a return from a frame that is not there, end the process with SIGSEGV.
#include "check.h"

HANDLER(leave) {
    _exit(3);
}

static void trap_without_stack(void) {
    asm volatile("mov $8192, %esp; int3");
}

int main(void) {
    handle(SIGTRAP, leave, 0);
    CHECK_EQUAL(IN_CHILD(trap_without_stack()), -SIGSEGV);
    CHECK_EQUAL(IN_CHILD(handle(SIGSEGV, leave, 0), trap_without_stack()), -SIGSEGV);
    CHECK_EQUAL(IN_CHILD(use_alternate_stack(0), handle(SIGSEGV, leave, SA_ONSTACK), trap_without_stack()), 3);
    CHECK_EQUAL(IN_CHILD(asm volatile("mov $8192, %%esp; syscall" ::"a"(SYS_rt_sigreturn))), -SIGSEGV);
}
