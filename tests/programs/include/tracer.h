// What the tools that use ptrace share.
#pragma once

#include "check.h"
#include <sys/ptrace.h>
#include <sys/user.h>

typedef struct user_regs_struct Registers;

enum { OPCODE_SYSCALL = 0x050f, OPCODE_INT_0X80 = 0x80cd, OPCODE_CPUID = 0xa20f, OPCODE_INT3 = 0xcc };

static pid_t tracee;

static inline Registers get_registers(void) {
    Registers registers;
    CHECK(ptrace(PTRACE_GETREGS, tracee, 0, &registers) == 0);
    return registers;
}

// Writes only what differs, since ptrace refuses to write back the engine's GS base.
static inline void set_registers(Registers registers) {
    Registers old = get_registers();
    for (size_t offset = 0; offset < sizeof old; offset += sizeof(long)) {
        long word;
        memcpy(&word, (char *)&registers + offset, sizeof word);
        if (memcmp(&word, (char *)&old + offset, sizeof word)) CHECK(ptrace(PTRACE_POKEUSER, tracee, offset, word) == 0);
    }
}

// All ones if nothing is mapped there.
static inline uint64_t peek(uint64_t address) {
    return ptrace(PTRACE_PEEKTEXT, tracee, address, 0);
}

static inline void poke(uint64_t address, uint64_t word) {
    CHECK(ptrace(PTRACE_POKETEXT, tracee, address, word) == 0);
}

// Reads aligned words, so that an instruction at the very end of a mapping can be read.
static inline uint8_t peek_byte(uint64_t address) {
    return peek(address & ~7UL) >> (address % 8 * 8);
}

static inline bool is_opcode(uint64_t address, uint16_t opcode) {
    return peek_byte(address) == (opcode & 0xff) && (opcode <= 0xff || peek_byte(address + 1) == opcode >> 8);
}

// Returns the wait status of the next stop.
static inline int resume(enum __ptrace_request how, long signal) {
    int status;
    CHECK(ptrace(how, tracee, 0, signal) == 0);
    CHECK(waitpid(tracee, &status, __WALL) == tracee);
    return status;
}

static inline void write_number(const char *path, unsigned long number) {
    char text[32];
    write_file(path, text, sprintf(text, "%lu", number), 0644);
}
