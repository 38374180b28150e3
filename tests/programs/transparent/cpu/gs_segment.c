// GS is the program's: it starts at zero, reaches memory in every form, and is inherited and kept per thread.
// @build -mno-red-zone
#include "check.h"
#include <asm/prctl.h>

static long cells[4];

static void *base(void) {
    void *found;
    CHECK(syscall(SYS_arch_prctl, ARCH_GET_GS, &found) == 0);
    return found;
}

static long load(long offset) {
    long value;
    asm volatile("mov %%gs:(%1), %0" : "=r"(value) : "r"(offset) : "memory");
    return value;
}

THREAD(use_own_base) {
    CHECK(base() == cells && syscall(SYS_arch_prctl, ARCH_SET_GS, &cells[1]) == 0);
    return (void *)load(0);
}

HANDLER(check_base) {
    CHECK_EQUAL(load(0), 10);
}

static int seven(void) {
    return 7;
}

int main(void) {
    cells[0] = 10;
    CHECK(base() == NULL && load((long)cells) == 10);
    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, cells) == 0 && base() == cells);

    long value, copied = 0;
    asm volatile("movq $20, %%gs:8; addq $1, %%gs:(,%1,8); push %%gs:8; pop %0" : "=r"(value) : "r"(1L) : "memory");
    CHECK(value == 21 && cells[1] == 21);
    asm volatile("movabs %%gs:8, %0" : "=a"(value));
    CHECK_EQUAL(value, 21);
    asm volatile("mov %%gs:(%k1), %0" : "=r"(value) : "r"(0x100000008));
    CHECK_EQUAL(value, 21);
    // LEA ignores the prefix.
    asm volatile(".byte 0x65; lea 8, %0" : "=r"(value));
    CHECK_EQUAL(value, 8);
    cells[2] = (long)seven;
    asm volatile("call *%%gs:16" : "=a"(value)::"memory");
    CHECK_EQUAL(value, 7);
    asm volatile("movsq %%gs:(%%rsi), %%es:(%%rdi)" : "+S"((long){8}), "+D"((long *){&copied})::"memory");
    CHECK_EQUAL(copied, 21);

    handle(SIGUSR1, check_base, 0);
    raise(SIGUSR1);
    CHECK(join_thread(start_thread(use_own_base, NULL)) == (void *)21 && load(0) == 10);
    CHECK_EQUAL(IN_CHILD(_exit(load(0))), 10);
}
