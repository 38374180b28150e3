// Each function's vector instructions are on the line that names it.
// @needs avx
// @build -g -mno-vzeroupper -fno-inline-functions-called-once -fno-ipa-ra
#include <immintrin.h>

static float lanes[8];

__attribute__((target("avx"), noinline)) static void wide(void) { _mm256_storeu_ps(lanes, _mm256_sqrt_ps(_mm256_loadu_ps(lanes))); }

__attribute__((noinline)) static void legacy(void) { _mm_storeu_ps(lanes, _mm_sqrt_ps(_mm_loadu_ps(lanes))); }

int main(void) {
    for (int round = 0; round < 1000; round++) wide(), legacy();
}
