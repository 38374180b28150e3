// What the self-checking C programs share. A failed check names itself and exits with status 1.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define PAGE 4096L
#define PROT_RW (PROT_READ | PROT_WRITE)
#define PROT_RX (PROT_READ | PROT_EXEC)
#define PROT_RWX (PROT_RW | PROT_EXEC)
#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define UNUSED __attribute__((unused))
#define NOINLINE __attribute__((noipa))

#define CHECK(condition) \
    ((condition) ? (void)0 : (dprintf(2, "%s:%d: %s (errno %d)\n", __FILE__, __LINE__, #condition, errno), _exit(1)))
#define CHECK_EQUAL(found, expected) check_equal((long)(found), (long)(expected), #found, __FILE__, __LINE__)
#define CHECK_FAILS(call, error) (CHECK_EQUAL(call, -1), CHECK_EQUAL(errno, error))

static inline void check_equal(long found, long expected, const char *text, const char *file, int line) {
    if (found == expected) return;
    dprintf(2, "%s:%d: %s is %ld (%#lx), not %ld (%#lx) (errno %d)\n", file, line, text, found, found, expected,
            expected, errno);
    _exit(1);
}

// Defines a signal handler whose parameters are `number`, `info` and `context`.
#define HANDLER(name) static void name(int number UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
#define SAVED(name) (((ucontext_t *)context)->uc_mcontext.gregs[REG_##name])

static inline void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags) {
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    CHECK(sigaction(number, &action, NULL) == 0);
}

static inline void change_mask(int how, int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    CHECK(pthread_sigmask(how, &set, NULL) == 0);
}

static inline bool is_blocked(int number) {
    sigset_t set;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &set) == 0);
    return sigismember(&set, number);
}

static inline void alarm_every(long microseconds) {
    struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

static inline uint8_t *map(size_t bytes, int protection) {
    uint8_t *memory = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

static inline void protect(void *memory, size_t bytes, int protection) {
    CHECK(mprotect(memory, bytes, protection) == 0);
}

static inline stack_t use_alternate_stack(int flags) {
    stack_t stack = {.ss_sp = map(64 * PAGE, PROT_RW), .ss_size = 64 * PAGE, .ss_flags = flags};
    CHECK(sigaltstack(&stack, NULL) == 0);
    return stack;
}

// Returns its number. A tracer's steps cost far less when neither side has to wake another processor.
static inline int stay_on_this_processor(void) {
    cpu_set_t here;
    int processor = sched_getcpu();
    CPU_ZERO(&here);
    CPU_SET(processor, &here);
    CHECK(sched_setaffinity(0, sizeof here, &here) == 0);
    return processor;
}

// Defines a thread's function, whose parameter is `argument`.
#define THREAD(name) static void *name(void *argument UNUSED)

static inline pthread_t start_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static inline void *join_thread(pthread_t thread) {
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

// The child's exit status, or minus the signal that ended it.
static inline int await(pid_t child) {
    int status;
    CHECK(child > 0);
    while (waitpid(child, &status, __WALL) != child) CHECK(errno == EINTR);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

// Runs statements in a child process, and gives what `await` gives.
#define IN_CHILD(...)          \
    ({                         \
        pid_t child_ = fork(); \
        if (child_ == 0) {     \
            __VA_ARGS__;       \
            _exit(0);          \
        }                      \
        await(child_);         \
    })

static inline void write_file(const char *path, const void *bytes, size_t length, mode_t mode) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
    CHECK(file >= 0 && write(file, bytes, length) == (ssize_t)length && close(file) == 0);
}

// Returns the length, and puts a NUL after it.
static inline size_t read_file(const char *path, void *buffer, size_t capacity) {
    int file = open(path, O_RDONLY);
    CHECK(file >= 0);
    size_t length = 0;
    for (ssize_t got; (got = read(file, (char *)buffer + length, capacity - 1 - length)) != 0; length += got)
        CHECK(got > 0);
    close(file);
    ((char *)buffer)[length] = 0;
    return length;
}

// Writes `mov $value, %eax; ret`.
#define RETURN_CODE_BYTES 6
static inline void write_return(void *code, int value) {
    uint8_t bytes[RETURN_CODE_BYTES] = {0xb8, 0, 0, 0, 0, 0xc3};
    memcpy(bytes + 1, &value, sizeof value);
    memcpy(code, bytes, sizeof bytes);
}

static NOINLINE UNUSED int call(const void *code) {
    return ((int (*)(void))code)();
}
