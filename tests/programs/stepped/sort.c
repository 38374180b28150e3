// Calls through pointers, recursion and the allocator.
#include "check.h"

static int compare(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

int main(void) {
    char *words[60];
    for (size_t i = 0; i < LENGTH(words); i++) CHECK(asprintf(&words[i], "%zu", i * 7919 % 1009) > 0);
    qsort(words, LENGTH(words), sizeof *words, compare);
    puts(words[LENGTH(words) / 2]);
    for (size_t i = 0; i < LENGTH(words); i++) free(words[i]);
}
