// single_step OUTPUT PROGRAM [ARGS...]: the oracle. Counts the instructions of one thread by stepping it, writes the
// count to OUTPUT and ends with the program's status. It shares no code with the engine, only its rules: REP counts
// once, a fault does not count, rseq is absent, and CPUID hides RTM, APX and AVX10.2. Every signal that the program
// gets must be caught or fatal.
#include "tracer.h"

static bool is_string_instruction(uint64_t address) {
    static const uint8_t legacy_prefixes[] = {0xf2, 0xf3, 0x66, 0x67, 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65};
    uint8_t byte;
    do byte = peek_byte(address++);
    while (memchr(legacy_prefixes, byte, sizeof legacy_prefixes) || (byte & 0xf0) == 0x40);
    return (byte >= 0xa4 && byte <= 0xa7) || (byte >= 0xaa && byte <= 0xaf);
}

static void hide_features(uint32_t leaf, uint32_t subleaf, Registers *answer) {
    if (leaf == 7 && subleaf == 0) answer->rbx &= ~(1UL << 11);
    if (leaf == 7 && subleaf == 1) answer->rdx &= ~(1UL << 21);
    if (leaf == 0x24 && subleaf == 0 && (answer->rbx & 0xff) > 1) answer->rbx = (answer->rbx & ~0xffUL) | 1;
    set_registers(*answer);
}

int main(int argc, char **argv) {
    CHECK(argc >= 3);
    stay_on_this_processor();
    tracee = fork();
    if (tracee == 0) {
        CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
        CHECK(execv(argv[2], argv + 2) == 0);
    }
    int status;
    CHECK(waitpid(tracee, &status, 0) == tracee && WIFSTOPPED(status));

    unsigned long count = 0;
    Registers before = get_registers();
    for (int pending = 0;;) {
        uint64_t opcode = peek_byte(before.rip);
        bool system_call = opcode == 0x0f && is_opcode(before.rip, OPCODE_SYSCALL);
        bool legacy_call = opcode == 0xcd && is_opcode(before.rip, OPCODE_INT_0X80);
        if (system_call && before.rax == SYS_rseq) {
            before.rax = -1;
            set_registers(before);
        }
        // A step that delivers a signal ends at the handler's first instruction, or in death, and executes nothing.
        bool delivering = pending;
        status = resume(PTRACE_SINGLESTEP, pending);
        if (!WIFSTOPPED(status)) {
            count += !delivering && (system_call || legacy_call);
            break;
        }
        Registers after = get_registers();
        pending = 0;
        if (WSTOPSIG(status) != SIGTRAP) {
            pending = WSTOPSIG(status);
        } else if (!delivering) {
            count += after.rip != before.rip || !is_string_instruction(before.rip);
            if (opcode == OPCODE_INT3) pending = SIGTRAP;
            if (opcode == 0x0f && is_opcode(before.rip, OPCODE_CPUID)) hide_features(before.rax, before.rcx, &after);
        }
        before = after;
    }

    write_number(argv[1], count);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
