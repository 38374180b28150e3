// PT_GNU_STACK decides whether code on the stack runs, also in pages that the stack has grown into.
// @variants -Wl,-z,execstack -Wl,-z,noexecstack
#include "check.h"

static NOINLINE void run_on_stack(size_t depth) {
    uint8_t code[depth];
    for (int value = 0; value < 10; value++) {
        write_return(code, value);
        CHECK_EQUAL(call(code), value);
    }
}

int main(void) {
    printf("%d\n", IN_CHILD(run_on_stack(16), run_on_stack(1 << 20)));
}
