// Prints all that differs between native runs, and lets each such value decide how long a loop is.
#include "check.h"
#include <cpuid.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <time.h>
#include <x86intrin.h>

#define USE(value) use(#value, (unsigned long)(value))
#define RESULT(type, call, field) ({ type out; call; field; })

static NOINLINE void use(const char *name, unsigned long value) {
    dprintf(1, "%s = %lu\n", name, value);
    for (volatile unsigned long left = value % 1009; left > 0; left--) {}
}

static long now(clockid_t clock) {
    return RESULT(struct timespec, clock_gettime(clock, &out), out.tv_sec * 1000000000 + out.tv_nsec);
}

static unsigned long draw(void) {
    return RESULT(unsigned long, CHECK_EQUAL(getrandom(&out, 8, 0), 8), out);
}

static void use_addresses(void) {
    int local, segment = shmget(IPC_PRIVATE, PAGE, 0600);
    USE(&local), USE(environ[0]), USE(use), USE(stdout), USE(pthread_self()), USE(malloc(10)), USE(malloc(1 << 20));
    uint8_t *first = map(3 * PAGE, PROT_RW);
    USE(map(5 << 20, PROT_RW)), USE(mremap(first, 2 * PAGE, 99 * PAGE, MREMAP_MAYMOVE));
    CHECK(map(PAGE, PROT_RW) != first + 2 * PAGE);
    USE(mmap(NULL, PAGE, PROT_RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0));
    USE(shmat(segment, NULL, 0));
    shmctl(segment, IPC_RMID, NULL);
    // This reads /proc/self/maps.
    pthread_attr_t attributes;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    USE(RESULT(void *, pthread_attr_getstack(&attributes, &out, &size), (char *)out + size));
}

static void use_random_numbers(void) {
    int device = dup(open("/dev/urandom", O_RDONLY));
    USE(*(unsigned long *)getauxval(AT_RANDOM)), USE(draw());
    USE(RESULT(unsigned long, CHECK_EQUAL(read(device, &out, 8), 8), out));
    USE(RESULT(unsigned long, CHECK_EQUAL(readv(device, &(struct iovec){&out, 8}, 1), 8), out));
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    USE(b);
    if (c & bit_RDRND) {
        unsigned long wide, narrow = -1;
        bool carry;
        __asm__ volatile("rdrand %0\n rdrand %w1" : "=r"(wide), "+r"(narrow), "=@ccc"(carry));
        CHECK(carry && narrow >> 16 == -1UL >> 16);
        USE(wide), USE(narrow);
    }
}

static void use_clocks(void) {
    USE(now(CLOCK_REALTIME)), USE(now(CLOCK_PROCESS_CPUTIME_ID)), USE(time(NULL)), USE(times(NULL));
    USE(RESULT(struct timeval, gettimeofday(&out, NULL), out.tv_usec));
    USE(RESULT(struct rusage, getrusage(RUSAGE_SELF, &out), out.ru_utime.tv_usec + out.ru_maxrss));
    for (long end = now(CLOCK_MONOTONIC) + 1000000; now(CLOCK_MONOTONIC) < end;) {}
    for (unsigned long end = __rdtsc() + 2000000; __rdtsc() < end;) {}
    usleep(1000);
    USE(now(CLOCK_MONOTONIC)), USE(__rdtsc());
}

int main(int argc, char **argv) {
    use_addresses();
    use_random_numbers();
    use_clocks();
    char cpuinfo[1 << 20];
    USE(read_file("/proc/cpuinfo", cpuinfo, sizeof cpuinfo));
    USE(sysconf(_SC_NPROCESSORS_ONLN)), USE(sysconf(_SC_NPROCESSORS_CONF)), USE(sched_getcpu());
    USE(RESULT(cpu_set_t, sched_getaffinity(0, sizeof out, &out), CPU_COUNT(&out)));
    USE(getppid());
    if (argc > 1) return 0;

    USE(getpid()), USE(gettid());
    for (int child = 0; child < 2; child++) CHECK_EQUAL(IN_CHILD(USE(draw())), 0);
    CHECK_EQUAL(IN_CHILD(execl("/proc/self/exe", argv[0], "again", NULL)), 0);
}
