// interrupt OUTPUT COMMAND [ARGS...]: runs a program built on include/rounds.S, natively or under abacist, and sends
// it SIGUSR1 at one machine instruction of a round after another. Writes the number of signals to OUTPUT.
//
// Every instruction of translated code gets a signal. So does each near an entry to or exit from the engine's own
// text, and a sample of those between; breakpoints reach them, since stepping there would take minutes.
#include "tracer.h"
#include <sys/socket.h>

enum { OPCODE_PUSHF = 0x9c, OPCODE_POPF = 0x9d, TRAP_FLAG = 0x100, SYSTEM_CALL_STOP = SIGTRAP | 0x80 };
enum { WARM_ROUNDS = 20, LONGEST_TRACE = 2000000, MOST_EXITS = 64 };
enum { NEAR_EDGE = 80, ENGINE_SAMPLES = 150, MOST_EARLIER_VISITS = 12 };

static uint64_t engine_start, engine_end, trace[LONGEST_TRACE], exits[MOST_EXITS];
static size_t trace_length, exit_count, signals_sent;
static bool round_over;

static bool in_engine(uint64_t address) {
    return address >= engine_start && address < engine_end;
}

static void find_engine_text(void) {
    char line[PAGE];
    sprintf(line, "/proc/%d/maps", tracee);
    FILE *maps = fopen(line, "r");
    while (fgets(line, sizeof line, maps))
        if (strstr(line, " r-xp ") && strstr(line, "abacist-engine")) sscanf(line, "%lx-%lx", &engine_start, &engine_end);
    fclose(maps);
}

static int resume_to_stop(enum __ptrace_request how, int signal) {
    int status = resume(how, signal);
    if (!WIFSTOPPED(status)) exit(dprintf(2, "the program ended with wait status %#x\n", status) > 0);
    return WSTOPSIG(status);
}

// Runs to the end of the next system call, or of the one just entered, passing signals on.
static void finish_system_call(void) {
    Registers registers;
    for (int signal = 0;;) {
        signal = resume_to_stop(PTRACE_SYSCALL, signal);
        if (signal != SYSTEM_CALL_STOP) continue;
        signal = 0;
        registers = get_registers();
        if (registers.rax != (uint64_t)-ENOSYS) break;
    }
    if (registers.orig_rax != SYS_getpgrp) return;
    registers.rax = 0;
    set_registers(registers);
    round_over = true;
}

static void finish_round(void) {
    while (!round_over) finish_system_call();
    round_over = false;
}

// A trap of ours while SIGTRAP is blocked would make the kernel drop the tracee's handler for it.
static void run_while_traps_are_blocked(void) {
    for (uint64_t mask;; finish_system_call()) {
        CHECK(ptrace(PTRACE_GETSIGMASK, tracee, sizeof mask, &mask) == 0);
        if (!(mask >> (SIGTRAP - 1) & 1)) return;
    }
}

// Deals with a stop that we did not cause: the entry to a system call, or a signal.
static void pass_on(int stop) {
    if (stop == SYSTEM_CALL_STOP) finish_system_call();
    else resume_to_stop(PTRACE_SINGLESTEP, stop);
    run_while_traps_are_blocked();
}

// After a step over POPF the kernel takes the trap flag for the program's own, and saves it in signal frames.
static void emulate_popf(void) {
    Registers registers = get_registers();
    registers.eflags = peek(registers.rsp);
    registers.rsp += 8;
    registers.rip++;
    set_registers(registers);
}

// Executes one instruction, and hides the trap flag that it could let out.
static void step(void) {
    uint64_t address = get_registers().rip;
    uint8_t first = peek_byte(address);
    if (first == OPCODE_POPF) {
        emulate_popf();
        return;
    }
    bool system_call = (first == 0x0f && is_opcode(address, OPCODE_SYSCALL)) ||
                       (first == 0xcd && is_opcode(address, OPCODE_INT_0X80));
    int stop = resume_to_stop(system_call ? PTRACE_SYSCALL : PTRACE_SINGLESTEP, 0);
    Registers after = get_registers();
    if (after.eflags & TRAP_FLAG) {
        after.eflags &= ~TRAP_FLAG;
        set_registers(after);
    }
    if (stop != SIGTRAP) pass_on(stop);
    else if (first == OPCODE_PUSHF) poke(after.rsp, peek(after.rsp) & ~TRAP_FLAG);
}

static bool contains(const uint64_t *addresses, size_t count, uint64_t address) {
    while (count > 0 && addresses[count - 1] != address) count--;
    return count > 0;
}

// Runs until the next instruction is at one of the addresses, or the round is over.
static void run_to(const uint64_t *addresses, size_t count) {
    while (!round_over && !contains(addresses, count, get_registers().rip)) {
        uint64_t originals[MOST_EXITS];
        for (size_t i = 0; i < count; i++) poke(addresses[i], ((originals[i] = peek(addresses[i])) & ~0xffUL) | OPCODE_INT3);
        int stop = resume_to_stop(PTRACE_SYSCALL, 0);
        for (size_t i = count; i-- > 0;) poke(addresses[i], originals[i]);

        Registers registers = get_registers();
        registers.rip--;
        if (stop == SIGTRAP && contains(addresses, count, registers.rip)) set_registers(registers);
        else pass_on(stop);
    }
}

// A quiet round follows, in case the signal is held back beyond the end of this one.
static void interrupt_here(void) {
    if (!round_over) {
        CHECK(syscall(SYS_tgkill, tracee, tracee, SIGUSR1) == 0);
        signals_sent++;
    }
    finish_round();
    finish_round();
}

static void trace_one_round(void) {
    while (!round_over) {
        CHECK(trace_length < LONGEST_TRACE);
        uint64_t address = trace[trace_length++] = get_registers().rip;
        step();
        if (in_engine(address) && !in_engine(get_registers().rip) && !contains(exits, exit_count, address)) {
            CHECK(exit_count < MOST_EXITS);
            exits[exit_count++] = address;
        }
    }
    finish_round();
}

static void leave_engine(void) {
    while (!round_over && in_engine(get_registers().rip)) {
        run_to(exits, exit_count);
        if (!round_over) step();
    }
}

static void interrupt_outside_engine(size_t steps) {
    for (leave_engine(); steps > 0 && !round_over; steps--) {
        step();
        leave_engine();
    }
    interrupt_here();
}

static void interrupt_inside_engine(size_t index) {
    size_t earlier_visits = 0;
    for (size_t i = 0; i < index; i++) earlier_visits += trace[i] == trace[index];
    if (earlier_visits > MOST_EARLIER_VISITS) earlier_visits = 0;
    for (run_to(&trace[index], 1); earlier_visits > 0 && !round_over; earlier_visits--) {
        step();
        run_to(&trace[index], 1);
    }
    interrupt_here();
}

static bool is_near_edge(size_t index) {
    for (size_t i = index > NEAR_EDGE ? index - NEAR_EDGE : 0; i < trace_length && i <= index + NEAR_EDGE; i++)
        if (!in_engine(trace[i])) return true;
    return false;
}

// The program sends its process id on its standard input, and waits there for a byte.
static pid_t start_and_attach(char **command) {
    int ends[2], status;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    pid_t child = fork();
    if (child == 0) CHECK(dup2(ends[1], 0) == 0 && execv(command[0], command) == 0);
    close(ends[1]);
    CHECK(read(ends[0], &tracee, sizeof tracee) == sizeof tracee);
    CHECK(ptrace(PTRACE_SEIZE, tracee, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL) == 0);
    CHECK(ptrace(PTRACE_INTERRUPT, tracee, 0, 0) == 0 && waitpid(tracee, &status, __WALL) == tracee);
    CHECK(write(ends[0], "", 1) == 1);
    return child;
}

int main(int argc, char **argv) {
    CHECK(argc >= 3);
    stay_on_this_processor();
    pid_t child = start_and_attach(argv + 2);
    find_engine_text();
    for (int round = 0; round < WARM_ROUNDS; round++) finish_round();
    trace_one_round();

    for (size_t index = 0, steps_outside = 0; index < trace_length; index++) {
        if (!in_engine(trace[index])) interrupt_outside_engine(steps_outside++);
        else if (is_near_edge(index) || index % (trace_length / ENGINE_SAMPLES + 1) == 0) interrupt_inside_engine(index);
    }

    CHECK(ptrace(PTRACE_DETACH, tracee, 0, 0) == 0);
    write_number(argv[1], signals_sent);
    int status = await(child);
    return status < 0 ? 128 - status : status;
}
