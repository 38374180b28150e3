// Each coroutine keeps its own stack across switches, though both run the same code on neighbouring memory.
// @calls produce 2 * 100000
// @calls consume 100000
// @path ^;first;body;produce
// @path ^;second;body;produce
// @path main;consume
// @never body;*;consume
// @never main;*;produce
// @never first;*;second
// @never body;*;body
#include "check.h"

static ucontext_t outside, inside[2];
static volatile int sink;

NOINLINE void produce(void) {
    sink++;
}

NOINLINE void consume(void) {
    sink--;
}

NOINLINE void body(int own) {
    for (;;) {
        produce();
        swapcontext(&inside[own], own == 0 ? &inside[1] : &outside);
    }
}

NOINLINE void first(void) {
    body(0);
}

NOINLINE void second(void) {
    body(1);
}

int main(void) {
    uint8_t *stacks = map(16 * PAGE, PROT_RW);
    for (int i = 0; i < 2; i++) {
        getcontext(&inside[i]);
        inside[i].uc_stack = (stack_t){.ss_sp = stacks + (1 - i) * 8 * PAGE, .ss_size = 8 * PAGE};
        makecontext(&inside[i], i == 0 ? first : second, 0);
    }
    for (int i = 0; i < 100000; i++) {
        swapcontext(&outside, &inside[0]);
        consume();
    }
}
