/* Allocator workload: four threads allocate blocks of mixed sizes, and free one another's. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, STEPS = 8000000, OWN = 2048, SHARED = 256 };
static _Atomic(unsigned char *) shared[SHARED];
static atomic_ulong total;

/* Every block is released once, so the sum does not depend on who releases it. */
static unsigned release(unsigned char *block) {
    const unsigned mark = block ? block[0] : 0;
    free(block);
    return mark;
}

static void *churn(void *seed) {
    unsigned char *own[OWN] = {0};
    uint64_t state = (uintptr_t)seed;
    unsigned long sum = 0;
    for (int step = 0; step < STEPS; step++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        const uint32_t bits = state >> 32;
        const size_t size = 8 + (bits >> 16) % (bits % 64 ? 248 : 16000);
        unsigned char *block = malloc(size);
        if (!block) abort();
        memset(block, step, size < 64 ? size : 64);
        unsigned char **slot = &own[(bits >> 6) % OWN], *old = *slot;
        *slot = block;
        if (step % 16 == 0) old = atomic_exchange(&shared[(bits >> 8) % SHARED], old);
        sum += release(old);
    }
    for (int i = 0; i < OWN; i++) sum += release(own[i]);
    total += sum;
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, churn, (void *)i)) abort();
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < SHARED; i++) total += release(shared[i]);
    printf("%lu\n", total);
}
