// longjmp abandons frames a hundred thousand times.
#include "check.h"

static jmp_buf top;

static NOINLINE void descend(int depth) {
    if (depth == 0) longjmp(top, 1);
    if (depth > 0) descend(depth - 1);
}

int main(void) {
    for (volatile int round = 0; round < 100000; round++) {
        if (setjmp(top)) continue;
        descend(round % 40);
        CHECK(false);
    }
}
