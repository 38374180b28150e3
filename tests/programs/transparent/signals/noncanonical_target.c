// A branch to a non-canonical address faults at the branch, with the stack untouched.
// @build -no-pie -mno-red-zone
#include "check.h"

static long branch, resume, stack;

HANDLER(describe) {
    CHECK_EQUAL(info->si_code, SI_KERNEL);
    CHECK_EQUAL(SAVED(RIP), branch);
    CHECK_EQUAL(SAVED(RSP), stack);
    SAVED(RIP) = resume;
}

#define TRY(code)                                                                                   \
    asm volatile("push %%rax; movq $1f, %0; movq $2f, %1; mov %%rsp, %2; 1:" code "; 2: pop %%rax" \
                 : "=m"(branch), "=m"(resume), "=m"(stack)                                          \
                 : "a"(0x4141414141414141))

int main(void) {
    handle(SIGSEGV, describe, 0);
    TRY("jmp *%%rax");
    TRY("call *%%rax");
    TRY("ret");
}
