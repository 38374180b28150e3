// A shadow stack and syscall user dispatch either work or are declined with an error; neither breaks the program.
#include "check.h"

enum { SHADOW_STACK_ENABLE = 0x5001, SHADOW_STACK = 1 };
static volatile char selector;
static volatile bool dispatched;

HANDLER(note) {
    selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    dispatched = true;
}

int main(void) {
    handle(SIGSYS, note, 0);
    if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &selector) == 0) {
        selector = SYSCALL_DISPATCH_FILTER_BLOCK;
        syscall(SYS_getpid);
        CHECK(dispatched);
    }
    // Once there is a shadow stack, nothing that was called earlier may return.
    long call_number = SYS_arch_prctl;
    asm volatile("syscall" : "+a"(call_number) : "D"(SHADOW_STACK_ENABLE), "S"(SHADOW_STACK) : "rcx", "r11");
    _exit(getpid() > 0 ? 0 : 1);
}
