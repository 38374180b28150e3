// A program may protect and unmap all the address space that it does not use, and go on running.
// @build -static
#include "check.h"

static char maps[1 << 20];

static void discard(uintptr_t start, uintptr_t end) {
    mprotect((void *)start, end - start, PROT_NONE);
    madvise((void *)start, end - start, MADV_DONTNEED);
    CHECK(munmap((void *)start, end - start) == 0);
}

int main(int argc, char **argv UNUSED) {
    read_file("/proc/self/maps", maps, sizeof maps);
    uintptr_t unused_from = 1UL << 32, start, end;
    for (char *line = strtok(maps, "\n"); line; line = strtok(NULL, "\n")) {
        CHECK(sscanf(line, "%lx-%lx", &start, &end) == 2);
        bool stack = (uintptr_t)&argc - start < end - start, heap = (uintptr_t)&errno - start < end - start;
        if (start < unused_from || start >> 47) continue;
        if (!stack && !heap && !strstr(line, "[v")) {
            discard(start, end);
            continue;
        }
        if (start > unused_from) discard(unused_from, start);
        unused_from = end;
    }
    printf("still running: %.1f\n", 1.5);
}
