// FS is the program's: thread-local variables stay apart, and the base may be anything.
#include "check.h"
#include <asm/prctl.h>

static _Thread_local volatile long own;

THREAD(add_up) {
    for (int i = 0; i < 1000; i++, sched_yield()) own += (long)argument;
    return (void *)own;
}

int main(void) {
    pthread_t first = start_thread(add_up, (void *)1), second = start_thread(add_up, (void *)2);
    CHECK(join_thread(first) == (void *)1000 && join_thread(second) == (void *)2000 && own == 0);

    long original, block[] = {42}, seen;
    CHECK(syscall(SYS_arch_prctl, ARCH_GET_FS, &original) == 0);
    asm volatile("mov %[call], %%eax; syscall; jmp 1f; 1: mov %%fs:0, %[seen];"
                 "mov %[original], %%rsi; mov %[call], %%eax; syscall"
                 : [seen] "=&r"(seen), "+S"((long *){block})
                 : [call] "i"(SYS_arch_prctl), "D"(ARCH_SET_FS), [original] "r"(original)
                 : "rax", "rcx", "r11", "memory");
    CHECK_EQUAL(seen, 42);
}
