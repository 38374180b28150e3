/* Measures a region from inside a C or C++ program. MIT or Apache-2.0.
 *
 * The marks and abacist_instructions() need only this header. The timer and the meter are in libabacist_meter.a:
 *
 *     cargo rustc --release -p abacist-meter --crate-type staticlib
 */
#ifndef ABACIST_H
#define ABACIST_H

#include <stdint.h>

#if defined(__x86_64__) && defined(__GNUC__)

/* An SSC mark. It does nothing natively, and the compiler moves no memory access across it. */
#define ABACIST_MARK(tag) __asm__ __volatile__("mov{l %0, %%ebx| ebx, %0}\n\t.byte 0x64, 0x67, 0x90" : : "i"(tag) : "rbx", "memory")

#define ABACIST_INLINE static __inline__ __attribute__((always_inline))

/* A reading of the engine's count of this thread's instructions, or 0 outside the engine. */
ABACIST_INLINE uint64_t abacist_instructions(void) {
    uint64_t total;
    __asm__ __volatile__("mov{l $0, %%eax| eax, 0}\n\t"
                         ".byte 0x0f, 0x1f, 0x80, 0x61, 0x62, 0x61, 0x63\n\t"
                         "mov{q %%rax, %0| %0, rax}"
                         : "=r"(total)
                         :
                         : "rax", "memory");
    return total;
}

#else

#define ABACIST_MARK(tag) ((void)0)
#define ABACIST_INLINE static inline

ABACIST_INLINE uint64_t abacist_instructions(void) {
    return 0;
}

#endif

/* Under --markers, these start and stop the counting of this thread. */
#define ABACIST_START_REGION() ABACIST_MARK(0x111)
#define ABACIST_STOP_REGION() ABACIST_MARK(0x222)

/* The instructions between two readings that are not 0, without the three that a reading takes. */
ABACIST_INLINE uint64_t abacist_instructions_between(uint64_t before, uint64_t after) {
    return after - before - 3;
}

#ifdef __cplusplus
extern "C" {
#endif

/* Reads the best clock for short intervals. The first call may sleep for 5 ms before it reads. */
uint64_t abacist_ticks(void);

/* The time between two readings, or 0 if `end` is the earlier. */
uint64_t abacist_nanoseconds(uint64_t start, uint64_t end);

/* Each is of the calling thread, in user mode. */
enum abacist_event {
    ABACIST_INSTRUCTIONS,
    ABACIST_CYCLES,
    ABACIST_BRANCHES,
    ABACIST_BRANCH_MISSES,
    ABACIST_CACHE_REFERENCES,
    ABACIST_CACHE_MISSES,
    ABACIST_PAGE_FAULTS,
    ABACIST_EVENTS
};

enum abacist_origin {
    ABACIST_NOT_MEASURED,
    ABACIST_EXACT,
    ABACIST_HARDWARE,
    ABACIST_ESTIMATE,
    ABACIST_KERNEL
};

typedef struct {
    uint64_t value;
    uint32_t origin; /* An abacist_origin. */
} abacist_figure;

typedef struct {
    uint64_t nanoseconds;
    abacist_figure figures[ABACIST_EVENTS];
} abacist_measurement;

/* Measures one region at a time, of the thread that made it. */
typedef struct abacist_meter abacist_meter;

/* `events` has the bit 1 << EVENT for each one wanted. 0 means all but the two of the cache. Never returns NULL. */
abacist_meter *abacist_meter_new(uint32_t events);
void abacist_meter_free(abacist_meter *meter);

/* For the two functions below. */
void abacist_meter_start_counters(abacist_meter *meter);
abacist_measurement abacist_meter_stop_counters(abacist_meter *meter, uint64_t before, uint64_t after);

#ifdef __cplusplus
}
#endif

/* Returns what abacist_meter_stop() needs. */
ABACIST_INLINE uint64_t abacist_meter_start(abacist_meter *meter) {
    abacist_meter_start_counters(meter);
    return abacist_instructions();
}

ABACIST_INLINE abacist_measurement abacist_meter_stop(abacist_meter *meter, uint64_t started) {
    uint64_t stopped = abacist_instructions();
    return abacist_meter_stop_counters(meter, started, stopped);
}

#endif
