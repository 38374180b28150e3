// registers OUTPUT PROGRAM: steps a program that gets no signals. After each instruction it writes to OUTPUT that one's
// address, the 16 general registers in the order of their numbers, the flags, and 32 bytes of each of 16 vectors.
#include "tracer.h"
#include <elf.h>
#include <sys/uio.h>

enum { OPCODE_PUSHF = 0x9c, TRAP_FLAG = 0x100, RESUME_FLAG = 0x10000 };
enum { LOWER_HALVES = 160, COMPONENTS_IN_USE = 512, UPPER_HALVES = 576, SSE = 2, AVX = 4 };

static void write_vectors(FILE *out) {
    static uint8_t state[4 * PAGE];
    struct iovec room = {state, sizeof state};
    if (ptrace(PTRACE_GETREGSET, tracee, NT_X86_XSTATE, &room) != 0) {
        CHECK(ptrace(PTRACE_GETFPREGS, tracee, 0, state) == 0);
        state[COMPONENTS_IN_USE] = SSE;
    }
    if (!(state[COMPONENTS_IN_USE] & SSE)) memset(state + LOWER_HALVES, 0, 256);
    if (!(state[COMPONENTS_IN_USE] & AVX)) memset(state + UPPER_HALVES, 0, 256);
    for (int number = 0; number < 16; number++) {
        fwrite(state + LOWER_HALVES + 16 * number, 16, 1, out);
        fwrite(state + UPPER_HALVES + 16 * number, 16, 1, out);
    }
}

int main(int argc, char **argv) {
    CHECK(argc >= 3);
    stay_on_this_processor();
    tracee = fork();
    if (tracee == 0) CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0 && execv(argv[2], argv + 2) == 0);
    int status;
    CHECK(waitpid(tracee, &status, 0) == tracee && WIFSTOPPED(status));
    FILE *out = fopen(argv[1], "w");
    CHECK(out);

    for (uint64_t address = get_registers().rip; WIFSTOPPED(status = resume(PTRACE_SINGLESTEP, 0));) {
        CHECK(WSTOPSIG(status) == SIGTRAP);
        Registers r = get_registers();
        // A REP instruction stops after each iteration.
        if (r.rip == address) continue;
        if (peek_byte(address) == OPCODE_PUSHF) poke(r.rsp, peek(r.rsp) & ~TRAP_FLAG);
        if (is_opcode(address, OPCODE_SYSCALL)) r.r11 &= ~TRAP_FLAG, set_registers(r);
        uint64_t words[] = {address, r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi, r.r8, r.r9, r.r10, r.r11,
                            r.r12, r.r13, r.r14, r.r15, r.eflags & ~(TRAP_FLAG | RESUME_FLAG)};
        fwrite(words, sizeof words, 1, out);
        write_vectors(out);
        address = r.rip;
    }
    CHECK(fclose(out) == 0 && WIFEXITED(status));
    return WEXITSTATUS(status);
}
