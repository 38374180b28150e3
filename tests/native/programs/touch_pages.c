// touch_pages N: a thread and then a child each take N page faults.
// touch_pages N CTL ACK: takes N faults, then N with counting enabled through these descriptors, then N more.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void *touch(void *count) {
    size_t page = getpagesize(), len = atoi(count) * page + 1;
    volatile char *memory = mmap(0, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, len, MADV_NOHUGEPAGE);
    for (size_t offset = page; offset < len; offset += page) memory[offset] = 1;
    return 0;
}

static void order(char **argv, const char *text) {
    char answer[8];
    if (write(atoi(argv[2]), text, strlen(text)) < 0 || read(atoi(argv[3]), answer, sizeof answer) != 5) exit(2);
    if (memcmp(answer, "ack\n", 5)) exit(3);
}

int main(int argc, char **argv) {
    if (argc == 4) {
        touch(argv[1]);
        order(argv, "enable\n");
        touch(argv[1]);
        order(argv, "disable\n");
        touch(argv[1]);
        return 0;
    }
    pthread_t thread;
    pthread_create(&thread, 0, touch, argv[1]);
    pthread_join(thread, 0);
    if (fork()) wait(0);
    else touch(argv[1]);
}
