// AddressSanitizer gets its shadow memory, finds an overflow, and finds a leak only where there is one.
// @build -fsanitize=address
#include "check.h"

enum { SANITIZER_STATUS = 1 };

static NOINLINE char *fill(size_t capacity, size_t length) {
    char *bytes = malloc(capacity);
    for (size_t i = 0; i < length; i++) bytes[i] = i;
    return bytes;
}

THREAD(allocate) {
    for (size_t length = 1; length < 2000; length++) free(fill(length, length));
    return argument;
}

THREAD(leak) {
    for (int i = 0; i < 100; i++) fill(16, 16);
    return argument;
}

int main(void) {
    join_thread(start_thread(allocate, NULL));
    CHECK_EQUAL(IN_CHILD(close(2), fill(16, 17)), SANITIZER_STATUS);
    CHECK_EQUAL(IN_CHILD(close(2), join_thread(start_thread(leak, NULL)), exit(0)), SANITIZER_STATUS);
    puts("found both");
}
