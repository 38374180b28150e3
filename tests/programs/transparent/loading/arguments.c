// Arguments, environment and name are the program's own, also in /proc, and no variable is added.
// @args --json -- two
#include "check.h"

static char text[1 << 20];

static void check_strings(const char *path, char **strings) {
    char *end = text + read_file(path, text, sizeof text), *next = text;
    for (; *strings; strings++, next += strlen(next) + 1) {
        CHECK(next < end && strcmp(next, *strings) == 0);
        printf("%.*s %zu\n", (int)strcspn(next, "="), next, strlen(next));
    }
    CHECK(next == end);
}

int main(int argc, char **argv) {
    CHECK_EQUAL(argc, 4);
    check_strings("/proc/self/cmdline", argv);
    check_strings("/proc/self/environ", environ);
    read_file("/proc/self/comm", text, sizeof text);
    CHECK(strcmp(text, "arguments\n") == 0);

    // Servers set their title by overwriting their arguments.
    memcpy(argv[3], "new", 3);
    check_strings("/proc/self/cmdline", argv);
}
