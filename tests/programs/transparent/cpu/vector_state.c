// All the extended state that the host has survives new code, system calls, and a handler that overwrites it.
// @needs xsave
// @build -mno-red-zone
#include "check.h"
#include <cpuid.h>

enum { X87 = 1, SSE = 2, AVX = 4, AVX512 = 0xe0, HEADER = 512, AREA_BYTES = 16384 };
static _Alignas(64) uint8_t wanted[AREA_BYTES], other[AREA_BYTES], before[AREA_BYTES], after[AREA_BYTES];
static uint32_t components;

static void fill(uint8_t *area, size_t start, size_t length) {
    for (size_t i = 0; i < length; i++) area[start + i] = random();
}

static void make_random_state(uint8_t *area) {
    asm volatile("xsave64 %0" : "+m"(*(uint8_t(*)[AREA_BYTES])area) : "a"(components), "d"(0));
    fill(area, 32, 128 + 256);
    for (int component = 2; component < 8; component++) {
        unsigned size, offset, unused;
        __cpuid_count(0xd, component, size, offset, unused, unused);
        if (components >> component & 1) fill(area, offset, size);
    }
    memcpy(area + HEADER, &components, sizeof components);
}

HANDLER(overwrite) {
    asm volatile("xrstor64 %0" ::"m"(other), "a"(components), "d"(0));
}

#define STATE "mov %[components], %%eax; xor %%edx, %%edx;"
#define CHECK_SURVIVES(code)                                                                               \
    asm volatile(STATE "xrstor64 %[wanted]; xsave64 %[before];" code ";" STATE "xsave64 %[after]"          \
                 : [before] "+m"(before), [after] "+m"(after)                                              \
                 : [wanted] "m"(wanted), [components] "m"(components)                                      \
                 : "rax", "rbx", "rcx", "rdx", "rdi", "r11");                                              \
    CHECK(memcmp(before + 24, after + 24, HEADER - 24) == 0 && memcmp(before + 576, after + 576, 4096) == 0)

int main(void) {
    asm volatile("xgetbv" : "=a"(components) : "c"(0) : "rdx");
    components &= X87 | SSE | AVX | AVX512;
    make_random_state(wanted);
    make_random_state(other);
    handle(SIGTRAP, overwrite, 0);
    CHECK_SURVIVES("lea 1f(%%rip), %%rax; jmp *%%rax; 1: call 2f; jmp 3f; 2: ret; 3:");
    CHECK_SURVIVES("mov $39, %%eax; syscall");
    CHECK_SURVIVES("mov $12, %%eax; xor %%edi, %%edi; syscall");
    CHECK_SURVIVES("xor %%eax, %%eax; cpuid");
    CHECK_SURVIVES("int3");
}
