// A tail call opens a frame that ends with its caller's, and a cycle of them makes no deeper stack.
// @build -O2
// @calls even 500001
// @calls odd 500000
// @calls last 1
// @calls after 1
// @calls step_one 1000
// @path main;even;odd
// @path main;even;last
// @path main;after
// @path main;step_one;step_two
// @path main;step_one;step_three
// @never odd;even
// @never even;*;after
// @never step_two;step_three
#include "check.h"

static volatile int sink;
int odd(int);
void step_one(int), step_two(int), step_three(int);
static void (*volatile steps[])(int) = {step_one, step_two, step_three};

NOINLINE int last(void) {
    return sink;
}

NOINLINE int even(int n) {
    return n == 0 ? last() : odd(n - 1);
}

NOINLINE int odd(int n) {
    return even(n - 1);
}

NOINLINE void after(void) {
    sink++;
}

// These dispatch as the handlers of an interpreter do.
NOINLINE void step_one(int left) {
    if (left > 1) steps[1](left);
}

NOINLINE void step_two(int left) {
    steps[2](left);
}

NOINLINE void step_three(int left) {
    steps[0](left - 1);
}

int main(void) {
    even(1000000);
    after();
    step_one(1000);
    return 0;
}
