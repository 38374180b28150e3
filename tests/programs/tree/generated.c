// Generated code takes its name from the perf map that the program writes. The map is gone by the end.
// @calls from_generated 100000
// @path main;made_up;from_generated
#include "check.h"

static volatile int sink;

NOINLINE void from_generated(void) {
    sink++;
}

int main(void) {
    // push rax; call rdi; pop rax; ret
    uint8_t *code = memcpy(map(PAGE, PROT_RWX), "\x50\xff\xd7\x58\xc3", 5);
    char path[64];
    sprintf(path, "/tmp/perf-%d.map", getpid());
    int file = creat(path, 0600);
    CHECK(dprintf(file, "%lx 5 made_up\n", (long)code) > 0);
    // These are more events than the ring holds, so the first of them are read while the map is there.
    for (int i = 0; i < 100000; i++) ((void (*)(void (*)(void)))code)(from_generated);
    CHECK(unlink(path) == 0);
}
