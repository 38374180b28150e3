// Kernels that strain caches and predictors. With no C library and a stack of their own, each run has the same addresses.
// @build -static -nostdlib -no-pie -fno-stack-protector -fno-builtin -mno-avx
// @variants -DMULTIPLY -DCHASE -DSORT -DSTRINGS -DCODE
#include <stdint.h>

__asm__(".globl _start\n_start: mov $stack + 65536, %rsp\ncall kernel\nxor %edi, %edi\nmov $231, %eax\nsyscall");

_Alignas(4096) char stack[65536];

static inline uint32_t random_number(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(state >> 33);
}

#if defined(MULTIPLY)
enum { N = 64 };
double a[N][N], b[N][N], c[N][N];

void kernel(void) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < N; k++) c[i][j] += a[i][k] * b[k][j];
}
#elif defined(CHASE)
// Unaligned, so that some accesses span lines.
struct __attribute__((packed)) Cell {
    char tag;
    uint64_t sum;
} cells[50000];

void kernel(void) {
    for (int step = 0; step < 100000; step++) cells[random_number() % 50000].sum += cells[random_number() % 500].sum;
}
#elif defined(SORT)
enum { N = 20000 };
uint32_t keys[N];

__attribute__((noinline)) void sort(uint32_t *first, uint32_t *last) {
    if (last - first < 2) return;
    uint32_t *middle = first, pivot = last[-1];
    for (uint32_t *key = first; key < last; key++) {
        uint32_t value = *key;
        if (value <= pivot) *key = *middle, *middle++ = value;
    }
    sort(first, middle - 1);
    sort(middle, last);
}

void kernel(void) {
    for (int index = 0; index < N; index++) keys[index] = random_number();
    sort(keys, keys + N);
}
#elif defined(STRINGS)
char text[300000];

void kernel(void) {
    for (int step = 0; step < 300; step++) {
        char *from = text + random_number() % 290000, *to = text + random_number() % 290000;
        uint64_t count = random_number() % 1000;
        if (step % 2) __asm__ volatile("rep movsb" : "+S"(from), "+D"(to), "+c"(count) : : "memory");
        else __asm__ volatile("rep movsq" : "+S"(from), "+D"(to), "+c"(count) : : "memory");
    }
}
#elif defined(CODE)
// 512 functions of 256 bytes, which is four times the cache.
__asm__(".balign 256\nfunctions:\n.rept 512\n.fill 150, 1, 0x90\nret\n.balign 256\n.endr");
extern char functions[];

void kernel(void) {
    for (int step = 0; step < 5000; step++) ((void (*)(void))(functions + random_number() % 512 * 256))();
}
#endif
