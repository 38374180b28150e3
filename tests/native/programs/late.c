// late PROGRAM...: runs the program once our parent is asleep, and so is waiting for it.
#include "../../programs/include/check.h"

int main(int argc, char **argv) {
    char path[32], status[1024];
    CHECK(argc > 1);
    snprintf(path, sizeof path, "/proc/%d/stat", getppid());
    do usleep(1000), read_file(path, status, sizeof status);
    while (!strstr(status, ") S "));
    return execvp(argv[1], argv + 1);
}
