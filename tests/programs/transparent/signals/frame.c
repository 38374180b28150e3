// The frame lies below the red zone, aligned, with the kernel's extended state, and the handler starts with clean
// floating-point controls and direction.
// @build -mno-red-zone
#include "check.h"
#include <xmmintrin.h>

enum { DIRECTION_FLAG = 0x400, DEFAULT_CONTROLS = 0x1f80, ROUND_TO_ZERO = 0x6000 };

HANDLER(inspect) {
    ucontext_t *saved = context;
    struct _fpx_sw_bytes *extended = (void *)((char *)saved->uc_mcontext.fpregs + 464);
    CHECK(!(__builtin_ia32_readeflags_u64() & DIRECTION_FLAG) && SAVED(EFL) & DIRECTION_FLAG);
    CHECK(_mm_getcsr() == DEFAULT_CONTROLS && saved->uc_mcontext.fpregs->mxcsr & ROUND_TO_ZERO);
    CHECK((uintptr_t)saved % 16 == 0 && (uintptr_t)saved->uc_mcontext.fpregs % 64 == 0);
    CHECK((greg_t)saved->uc_mcontext.fpregs + extended->extended_size <= SAVED(RSP) - 128);
    struct sigaction action;
    CHECK(sigaction(number, NULL, &action) == 0 && __builtin_return_address(0) == action.sa_restorer);
    dprintf(1, "magic %x size %u flags %lx segments %llx distance %lld info %ld\n", extended->magic1,
            extended->extended_size, saved->uc_flags, SAVED(CSGSFS), SAVED(RSP) - (greg_t)saved,
            (char *)info - (char *)saved);
}

int main(void) {
    handle(SIGTRAP, inspect, 0);
    _mm_setcsr(DEFAULT_CONTROLS | ROUND_TO_ZERO);
    asm volatile("mov %%rsp, %%rbx; and $-64, %%rsp; std; int3; cld; mov %%rbx, %%rsp" ::: "rbx");
    CHECK_EQUAL(_mm_getcsr(), DEFAULT_CONTROLS | ROUND_TO_ZERO);
}
