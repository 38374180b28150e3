// One thread dumps while three others run. Whichever dump each instruction lands in, none may be lost.
#include <pthread.h>
#include <valgrind/callgrind.h>

enum { THREADS = 3, DUMPS = 40 };

// 2 * 3,000,000 + 2 instructions.
void work(void);
__asm__(".text\n.type work, @function\nwork: mov $3000000, %ecx\n1: dec %ecx\njnz 1b\nret\n.size work, . - work");

static void *run(void *unused) {
    work();
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    for (int index = 0; index < THREADS; index++) pthread_create(&threads[index], NULL, run, NULL);
    for (int dump = 0; dump < DUMPS; dump++) CALLGRIND_DUMP_STATS;
    for (int index = 0; index < THREADS; index++) pthread_join(threads[index], NULL);
    return 0;
}
