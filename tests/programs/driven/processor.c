// Prints what a program can learn of its processor: as the compiler's and the C library's own code read it, then raw.
#include "check.h"
#include <cpuid.h>
#include <sys/auxv.h>

#define SHOW(name) (__builtin_cpu_supports(name) ? printf(" %s", name) : 0)

int main(void) {
    printf("extensions");
    SHOW("sse3"), SHOW("ssse3"), SHOW("sse4.1"), SHOW("sse4.2"), SHOW("sse4a"), SHOW("popcnt"), SHOW("aes");
    SHOW("pclmul"), SHOW("avx"), SHOW("avx2"), SHOW("fma"), SHOW("bmi"), SHOW("bmi2"), SHOW("avx512f");
    printf("\nis %s\n", __builtin_cpu_is("nehalem") ? "nehalem" : __builtin_cpu_is("intel") ? "intel" : "other");
    printf("caches %ld %ld %ld\n", sysconf(_SC_LEVEL1_DCACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE),
           sysconf(_SC_LEVEL3_CACHE_SIZE));
    printf("fsgsbase %d\n", getauxval(AT_HWCAP2) != 0);

    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    if (c & bit_OSXSAVE) {
        __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
        printf("xcr0 %#x %#x\n", a, d);
        CHECK_EQUAL(IN_CHILD(__asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(7))), -SIGSEGV);
        // All state fits in the room that CPUID names, whatever more the host has.
        __cpuid_count(0xd, 0, a, b, c, d);
        uint8_t *area = map(8 * PAGE, PROT_RW);
        protect(area + 7 * PAGE, PAGE, PROT_NONE);
        __asm__ volatile("xsave (%0)" : : "r"(area + (7 * PAGE - b) / 64 * 64), "a"(-1), "d"(-1) : "memory");
    }
    __cpuid(0x40000000, a, b, c, d);
    printf("hypervisor %u\n", a | b | c | d);
}
