// As Go does to preempt: a handler makes the interrupted code call a function, at whatever instruction it was.
// @build -mno-red-zone
#include "check.h"

volatile long preemptions;
void preempted(void);
asm("preempted: pushf; incq preemptions(%rip); popf; ret");

HANDLER(inject) {
    SAVED(RSP) -= 8;
    *(greg_t *)SAVED(RSP) = SAVED(RIP);
    SAVED(RIP) = (greg_t)preempted;
}

static NOINLINE long fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

int main(void) {
    long (*volatile indirect)(int) = fibonacci;
    use_alternate_stack(0);
    handle(SIGALRM, inject, SA_ONSTACK);
    alarm_every(200);
    while (preemptions < 1000) CHECK_EQUAL(indirect(15), 610);
    // The C library uses its red zone.
    asm volatile("syscall" ::"a"(SYS_exit_group), "D"(0));
}
