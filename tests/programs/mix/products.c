// A matrix product has the same FLOPs however it is compiled, and each thread has its own.
// @build -O3 -ffp-contract=fast
#include <pthread.h>

enum { N = 64, THREADS = 3 };
float a[N][N], b[N][N], c[THREADS][N][N];

// Thread T multiplies T + 1 times.
void *multiply(void *number) {
    long thread = (long)number;
    for (int round = 0; round <= thread; round++)
        for (int i = 0; i < N; i++)
            for (int k = 0; k < N; k++)
                for (int j = 0; j < N; j++) c[thread][i][j] += a[i][k] * b[k][j];
    return 0;
}

int main(void) {
    pthread_t threads[THREADS];
    for (long thread = 0; thread < THREADS; thread++) pthread_create(&threads[thread], 0, multiply, (void *)thread);
    for (long thread = 0; thread < THREADS; thread++) pthread_join(threads[thread], 0);
}
