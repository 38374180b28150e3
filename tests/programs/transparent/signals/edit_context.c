// A handler changes registers, flags, vector state and the mask, and sends the program elsewhere.
// @build -mno-red-zone
#include "check.h"

HANDLER(edit) {
    ucontext_t *saved = context;
    CHECK(SAVED(RBX) == 1 && saved->uc_mcontext.fpregs->_xmm[3].element[0] == 1);
    SAVED(RBX) = 2;
    SAVED(RIP) = SAVED(RCX);
    SAVED(EFL) |= 1;
    saved->uc_mcontext.fpregs->_xmm[3].element[0] = 3;
    sigaddset(&saved->uc_sigmask, SIGUSR1);
    sigaddset(&saved->uc_sigmask, SIGBUS);
}

int main(void) {
    handle(SIGSEGV, edit, 0);
    long rbx = 1, vector;
    bool carry;
    asm volatile("lea 1f(%%rip), %%rcx; movq %%rbx, %%xmm3; clc; mov 0, %%rbx; xor %%ebx, %%ebx; 1: movq %%xmm3, %1"
                 : "+b"(rbx), "=r"(vector), "=@ccc"(carry)::"rcx", "xmm3");
    CHECK(rbx == 2 && vector == 3 && carry && is_blocked(SIGUSR1) && is_blocked(SIGBUS));
}
