// The string routines that the C library picks for this processor, at many sizes and alignments.
// @build -fno-builtin
#include "check.h"

static _Alignas(PAGE) char from[2 * PAGE], to[2 * PAGE];

int main(void) {
    for (size_t length = 1; length < 5000; length += length / 2 + 1) {
        char *source = from + length % 61, *target = to + length % 59;
        memset(source, 'a', length);
        source[length] = 0;
        memcpy(target, source, length + 1);
        CHECK(strlen(target) == length && strcmp(source, target) == 0 && !strchr(target, 'b'));
    }
}
