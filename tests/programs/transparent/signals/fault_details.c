// Each kind of fault reports the program's own addresses, code and trap number.
// @build -no-pie -mno-red-zone
#include "check.h"

static void *resume;
static long saved_stack;

HANDLER(describe) {
    dprintf(1, "signal %d code %d address %p rip %llx trap %lld error %llx rax %llx rcx %llx stack %lld\n", number,
            info->si_code, info->si_addr, SAVED(RIP), SAVED(TRAPNO), SAVED(ERR), SAVED(RAX), SAVED(RCX),
            SAVED(RSP) - saved_stack);
    SAVED(RIP) = (greg_t)resume;
    SAVED(RSP) = saved_stack;
}

#define TRY(code)                                                                                      \
    asm volatile("movq $9f, %0; mov %%rsp, %1; mov $64, %%eax; mov $77, %%ecx;" code "; hlt; 9:" \
                 : "=m"(resume), "=m"(saved_stack)::"rax", "rcx", "rdx", "rdi", "memory")

int main(void) {
    int numbers[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    for (size_t i = 0; i < LENGTH(numbers); i++) handle(numbers[i], describe, 0);
    CHECK(mmap((void *)0x10000000, PAGE, PROT_RX, MAP_SHARED | MAP_FIXED, memfd_create("empty", 0), 0) != MAP_FAILED);

    TRY("mov (%%rax), %%rcx");
    TRY("movb $0, main(%%rip)");
    TRY("mov 0x10000000, %%eax");
    TRY("movaps 1(%%rsp), %%xmm0");
    TRY("xor %%edi, %%edi; div %%edi");
    TRY("mov %%rax, %%rdi; rep stosb");
    TRY("ud2");
    TRY("ud1 %%eax, %%eax");
    TRY("int3");
    TRY(".byte 0xcd, 3");
    TRY("int1");
    TRY("int $0x21");
    TRY("cli");
    TRY("jmp *(%%rax)");
    TRY("call *(%%rax)");
    TRY("jmp *%%rax");
    TRY("call *%%rax");
    TRY("push %%rax; ret");
    TRY("call 0x10000000");
    TRY("jmp 0x20000000");
}
