// Random `#!` lines give the kernel's own arguments and errors, and damaged ELF headers the kernel's own errors.
// @build -static
// @uses exact/exit_only.S
#include "check.h"

static char original[1 << 16], contents[sizeof original];

// Returns the errno of an exec that fails, or 0.
static int execute(size_t length, bool may_crash) {
    int file = creat("subject", 0755), ends[2], error = 0, status;
    CHECK(write(file, contents, length) == (ssize_t)length && close(file) == 0 && pipe2(ends, O_CLOEXEC) == 0);
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        ualarm(may_crash ? 200000 : 0, 0);
        execl("./subject", "subject", "shown", NULL);
        _exit(write(ends[1], &errno, sizeof errno));
    }
    close(ends[1]);
    CHECK(read(ends[0], &error, sizeof error) >= 0 && close(ends[0]) == 0 && waitpid(child, &status, 0) == child);
    CHECK(may_crash || error != 0 || status == 0);
    return error;
}

int main(int argc, char **argv) {
    if (strcmp(argv[argc - 1], "shown") == 0) {
        for (int i = 0; i < argc; i++) printf("[%s]", argv[i]);
        return 0;
    }
    CHECK(symlink(argv[0], "i") == 0 && setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    srand(1);
    for (int round = 0; round < 100; round++) {
        char *end = stpcpy(contents, "#!");
        end += sprintf(end, "%*s%s", rand() % 4 == 0 ? 248 + rand() % 8 : rand() % 2, "", rand() % 8 ? "i" : "");
        for (int left = rand() % 8; left > 0; left--) *end++ = "  \t\t\nab\r"[rand() % 9];
        printf(" %d\n", execute(end - contents, false));
    }

    size_t length = read_file(argv[1], original, sizeof original);
    for (int round = 0; round < 100; round++) {
        memcpy(contents, original, length);
        contents[rand() % 232] ^= 1 << rand() % 8;
        printf("%d\n", execute(rand() % 8 ? length : rand() % length, true));
    }
}
