// hold_memory SHARED PRIVATE CHILDREN: touches SHARED MiB, and forks children that each touch PRIVATE MiB of their
// own. All hold their memory together for a while, during which the parent has a vfork child too.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void touch(size_t mib) {
    memset(mmap(0, (mib << 20) + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, mib << 20);
}

int main(int argc, char **argv) {
    int ready[2], done[2];
    char byte;
    if (argc != 4 || pipe(ready) || pipe(done)) return 2;
    touch(atoi(argv[1]));
    for (int left = atoi(argv[3]); left; left--) {
        if (!fork()) {
            close(done[1]);
            touch(atoi(argv[2]));
            _exit(write(ready[1], "", 1) + read(done[0], &byte, 1));
        }
        if (read(ready[0], &byte, 1) != 1) return 2;
    }
    if (!vfork()) _exit(sleep(2));
    close(done[1]);
    while (wait(0) > 0) {}
}
