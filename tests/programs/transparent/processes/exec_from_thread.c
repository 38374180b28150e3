// A second thread executes a program while the first one runs.
// @status 3
#include "check.h"

THREAD(replace) {
    CHECK(execl("/bin/sh", "sh", "-c", "exit 3", NULL) == 0);
    return NULL;
}

int main(void) {
    start_thread(replace, NULL);
    for (;;) {}
}
