// Registers and flags that the next instructions overwrite are still right at a fault between.
// @build -mno-red-zone
#include "check.h"

static volatile int faults;

HANDLER(inspect) {
    CHECK(SAVED(RAX) == 1 && SAVED(RCX) == 2 && SAVED(RDX) == 3);
    CHECK_EQUAL(SAVED(EFL) & 0x8d5, 0x8d5);
    SAVED(RIP) = SAVED(RSI);
    faults++;
}

#define TRY(code)                                                                          \
    asm volatile("lea 2f(%%rip), %%rsi; mov $1, %%eax; mov $2, %%ecx; mov $3, %%edx;"      \
                 "push $0xad7; popf; lea 1f(%%rip), %%rdi; jmp *%%rdi; 1:" code "; 2:" ::: \
                     "rax", "rcx", "rdx", "rsi", "rdi", "cc")

int main(void) {
    handle(SIGSEGV, inspect, 0);
    TRY("mov 0, %%rax; jmp 2f");
    TRY("cmp 0, %%rax; jz 2f");
    TRY("mov 0, %%rdi; mov $0, %%eax; mov $0, %%ecx; mov $0, %%edx; jmp 2f");
    TRY("mov %%rax, 0; xor %%eax, %%eax; jz 2f");
    CHECK_EQUAL(faults, 4);
}
