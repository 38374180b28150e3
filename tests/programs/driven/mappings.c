// Touches a known number of lines in mappings of each kind. Its arguments are two files of at least 8 pages.
#include "check.h"

#include <pthread.h>
#include <sys/mman.h>

enum { LINE = 64, BYTES = 8 * 4096 };

static void load_lines(const volatile char *start, int lines) {
    for (int line = 0; line < lines; line++) (void)start[line * LINE];
}

static void *load_in_thread(void *start) {
    load_lines(start, 30);
    return NULL;
}

static volatile char variables[20000 * LINE];

int main(int count, char **arguments) {
    CHECK(count == 3);
    // Two files, one after the other at one address.
    char *place = mmap(NULL, BYTES, PROT_READ, MAP_PRIVATE, open(arguments[1], O_RDONLY), 0);
    load_lines(place, 10);
    munmap(place, BYTES);
    CHECK(mmap(place, BYTES, PROT_READ, MAP_PRIVATE | MAP_FIXED, open(arguments[2], O_RDONLY), 0) == place);
    load_lines(place, 20);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, load_in_thread, place) == 0 && pthread_join(thread, NULL) == 0);

    // Memory keeps its name when it moves.
    char *shared = mmap(NULL, BYTES, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    char *room = mmap(NULL, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mremap(shared, BYTES, BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, room) == room);
    load_lines(room, 40);

    load_lines(sbrk(5000 * LINE), 5000);
    load_lines(mmap(NULL, 7000 * LINE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 7000);
    load_lines(variables, 20000);
    char frame[3000 * LINE] = {0};
    load_lines(frame, 3000);
}
