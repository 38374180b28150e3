// `#!` lines follow the kernel's rules: one optional argument, a bounded line and bounded nesting.
#include "check.h"

static void try_script(const char *name, const char *text) {
    write_file(name, text, strlen(text), 0755);
    dprintf(1, "status %d\n", IN_CHILD(execl(name, "ignored", "last", NULL), _exit(errno)));
}

int main(int argc, char **argv) {
    if (argc > 1) {
        for (int i = 0; i < argc; i++) printf("[%s]", argv[i]);
        return 0;
    }
    CHECK(symlink(argv[0], "show") == 0);
    try_script("plain", "#!show\n");
    try_script("no_newline", "#!show");
    try_script("spaces", "#! \t./show \t one  argument \t \nsecond line\n");
    try_script("carriage_return", "#!show\r\n");

    char text[400], name[16];
    sprintf(text, "#!show %0300d\n", 1);
    try_script("long_argument", text);
    sprintf(text, "#!%0300d\n", 1);
    try_script("long_interpreter", text);
    for (int depth = 0; depth < 7; depth++) {
        sprintf(text, "#!%s at depth %d\n", depth ? name : "show", depth);
        sprintf(name, "nested%d", depth);
        try_script(name, text);
    }

    char *arguments[] = {"ignored", NULL};
    CHECK_EQUAL(IN_CHILD(fexecve(open("plain", O_RDONLY), arguments, environ), _exit(errno)), 0);
    CHECK_FAILS(fexecve(open("plain", O_RDONLY | O_CLOEXEC), arguments, environ), ENOENT);
}
