// A call whose return address takes the stack's last word works, though the word below is out of bounds.
#include "check.h"

int main(void) {
    uint8_t *guard = map(2 * PAGE, PROT_RW);
    protect(guard, PAGE, PROT_NONE);
    long calls = 0;
    for (int round = 0; round < 3; round++)
        asm volatile("mov %%rsp, %%rbx; mov %1, %%rsp; call 1f; lea 1f(%%rip), %%rax; call *%%rax;"
                     "mov %%rbx, %%rsp; jmp 2f; 1: inc %0; ret; 2:"
                     : "+r"(calls)
                     : "r"(guard + PAGE + 8)
                     : "rax", "rbx", "memory");
    CHECK_EQUAL(calls, 6);
}
