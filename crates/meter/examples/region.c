/* Measures the touching of 100 new pages. Try it natively, under `abacist count`, and with `--markers`. */
#include <abacist.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGES = 100 };

static void touch(volatile char *memory, long page_size) {
    for (int page = 0; page < PAGES; page++) memory[page * page_size] = 1;
}

int main(void) {
    static const char *const events[] = {"Instructions",    "Cycles",      "Branches",  "BranchMisses",
                                         "CacheReferences", "CacheMisses", "PageFaults"};
    static const char *const origins[] = {"", "Exact", "Hardware", "Estimate", "Kernel"};
    long page_size = sysconf(_SC_PAGESIZE);
    char *memory = (char *)mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return 1;
    madvise(memory, PAGES * page_size, MADV_NOHUGEPAGE);

    /* An empty region first brings in the meter's own code, which would otherwise fault too. */
    abacist_meter *meter = abacist_meter_new(0);
    abacist_meter_stop(meter, abacist_meter_start(meter));

    uint64_t started = abacist_meter_start(meter);
    touch(memory, page_size);
    abacist_measurement measured = abacist_meter_stop(meter, started);
    abacist_meter_free(meter);

    printf("%d pages: %" PRIu64 " ns\n", PAGES, measured.nanoseconds);
    for (int event = 0; event < ABACIST_EVENTS; event++) {
        abacist_figure figure = measured.figures[event];
        if (figure.origin != ABACIST_NOT_MEASURED) {
            printf("  %s %" PRIu64 " %s\n", events[event], figure.value, origins[figure.origin]);
        }
    }

    uint64_t ticks = abacist_ticks();
    ABACIST_START_REGION();
    touch(memory, page_size);
    ABACIST_STOP_REGION();
    printf("again: %" PRIu64 " ns\n", abacist_nanoseconds(ticks, abacist_ticks()));
    return 0;
}
