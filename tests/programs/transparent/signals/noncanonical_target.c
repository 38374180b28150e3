// A branch to a non-canonical address raises a general protection fault, which the handler can skip.
// @build -no-pie -mno-red-zone
#include "check.h"

static long branch, resume, stack;

HANDLER(describe) {
    CHECK_EQUAL(info->si_code, SI_KERNEL);
    // The engine reports the state after the branch, which is one of its stated limits.
    CHECK(SAVED(RIP) == branch || SAVED(RIP) == SAVED(RAX));
    SAVED(RSP) = stack;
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
