/* Prints the instructions of an empty region, and of a loop of 1 + 2 * 1000. Then marks the same loop. */
#include <abacist.h>
#include <inttypes.h>
#include <stdio.h>

#define LOOP() __asm__ __volatile__("mov{l $1000, %%ecx| ecx, 1000}\n2: dec{l %%ecx| ecx}\njnz 2b" : : : "rcx", "cc")

int main(void) {
    uint64_t first = abacist_instructions();
    uint64_t second = abacist_instructions();
    LOOP();
    uint64_t third = abacist_instructions();

    ABACIST_START_REGION();
    LOOP();
    ABACIST_STOP_REGION();

    if (first == 0) return puts("not counted") < 0;
    printf("%" PRIu64 " %" PRIu64 "\n", abacist_instructions_between(first, second),
           abacist_instructions_between(second, third));
    return 0;
}
