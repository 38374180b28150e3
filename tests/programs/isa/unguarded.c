// Uses LZCNT itself, AVX2 in a child process, and BMI2 in generated code.
// @needs avx2 abm bmi2
// @build -g
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) static void in_child(void) {
    for (volatile int round = 0; round < 3; round++) __asm__ volatile("vpaddd %%ymm0, %%ymm0, %%ymm0" ::: "xmm0");
}

int main(void) {
    __asm__ volatile("lzcnt %%eax, %%eax" ::: "eax", "cc");
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    wait(0);
    // pdep eax, eax, eax; ret
    char *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, "\xc4\xe2\x7b\xf5\xc0\xc3", 6);
    ((void (*)(void))code)();
}
