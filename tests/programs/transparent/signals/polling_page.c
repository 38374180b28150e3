// As HotSpot does for a safepoint: one thread protects a page, and another faults at the exact load that polls it.
#include "check.h"

static uint8_t *polling_page;
static atomic_int stops;
extern const char poll_instruction[];

HANDLER(stop) {
    CHECK(SAVED(RIP) == (greg_t)poll_instruction && info->si_addr == polling_page);
    protect(polling_page, PAGE, PROT_READ);
    stops++;
}

THREAD(run) {
    while (stops < 100) asm volatile("nop; poll_instruction: test %%eax, (%0)" ::"r"(polling_page) : "cc");
    return NULL;
}

int main(void) {
    polling_page = map(PAGE, PROT_READ);
    handle(SIGSEGV, stop, 0);
    pthread_t runner = start_thread(run, NULL);
    for (int round = 0; round < 100; round++) {
        protect(polling_page, PAGE, PROT_NONE);
        while (stops == round) usleep(50);
    }
    join_thread(runner);
}
