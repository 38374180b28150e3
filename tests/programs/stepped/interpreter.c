// Computed gotos and floating point.
// @build -O2 -lm
#include <math.h>
#include <stdio.h>

int main(void) {
    static const void *const operations[] = {&&add, &&halve, &&wave, &&repeat};
    static volatile unsigned char code[] = {0, 2, 0, 1, 2, 3};
    double value = 1;
    int position = 0, rounds = 50;
#define NEXT goto *operations[code[position++]]
    NEXT;
add:
    value += 3;
    NEXT;
halve:
    value /= 2;
    NEXT;
wave:
    value += sin(value);
    NEXT;
repeat:
    position = 0;
    if (--rounds) NEXT;
    printf("%.9f\n", value);
}
