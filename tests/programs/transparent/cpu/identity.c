// CPUID and the auxiliary vector show the host, but for RTM, APX and AVX10.2.
#include "check.h"
#include <cpuid.h>
#include <sys/auxv.h>

static void show(unsigned leaf, unsigned subleaf, unsigned hidden_in_ebx, unsigned hidden_in_edx) {
    unsigned eax, ebx, ecx, edx;
    __cpuid_count(leaf, subleaf, eax, ebx, ecx, edx);
    printf("%x.%x: %08x %08x %08x %08x\n", leaf, subleaf, eax, ebx & ~hidden_in_ebx, ecx, edx & ~hidden_in_edx);
}

int main(void) {
    const unsigned processor_number = 0xffU << 24, rtm = 1 << 11, apx = 1 << 21;
    show(0, 0, 0, 0);
    show(1, 0, processor_number, 0);
    show(7, 0, rtm, 0);
    show(7, 1, 0, apx);
    show(0xd, 0, 0, 0);
    show(0xd, 1, 0, 0);
    for (unsigned leaf = 0x80000000; leaf <= 0x80000004; leaf++) show(leaf, 0, 0, 0);
    printf("%lx %lx %lx\n", getauxval(AT_HWCAP), getauxval(AT_HWCAP2), getauxval(AT_MINSIGSTKSZ));
}
