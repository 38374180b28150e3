// Switches collection in every way, on code that is the same for any processor.
// @build -g -fno-builtin -Wl,-z,now
#include <stdlib.h>
#include <valgrind/callgrind.h>

static volatile long sink;

__attribute__((noipa)) void work(int rounds) {
    while (rounds--) sink += labs(rounds);
}

__attribute__((noipa)) void lost_toggle(void) {
    CALLGRIND_TOGGLE_COLLECT;
}

__attribute__((noipa)) void toggled_inner(void) {
    work(1000);
}

__attribute__((noipa)) void toggled_outer(void) {
    work(10);
    toggled_inner();
    lost_toggle();
    work(200);
    lost_toggle();
    work(3);
}

int main(void) {
    toggled_outer();
    CALLGRIND_START_INSTRUMENTATION;
    work(5);
    toggled_outer();
    CALLGRIND_STOP_INSTRUMENTATION;
    toggled_outer();
    CALLGRIND_DUMP_STATS_AT("after the stop");
    return 0;
}
