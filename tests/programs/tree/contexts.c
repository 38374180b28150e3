// `mid` calls `x` only for `a`, and `y` only for `b`. Library calls pass through the PLT.
// @variants -pie -static -fno-plt
// @calls mid 30 + 70
// @calls x 30
// @calls y 70
// @calls fib 2 * 987 - 1
// @calls compare 1
// @path main;a;mid;x
// @path main;b;mid;y
// @path main;fib;fib;fib;fib;fib;fib;fib;fib;fib;fib;fib;fib;fib;fib;fib
// @path main;*;compare
// @never b;mid;x
// @never a;mid;y
// @never fib;fib;fib;fib;fib;fib;fib;fib;fib;fib;fib;fib;fib;fib;fib;fib
// @never qsort@plt;*;compare
// @never _dl_runtime_resolve_xsavec;*;compare
#include "check.h"

static volatile int sink;

NOINLINE void x(void) {
    sink++;
}

NOINLINE void y(void) {
    sink--;
}

NOINLINE void mid(bool for_a) {
    for_a ? x() : y();
}

NOINLINE void a(void) {
    mid(true);
}

NOINLINE void b(void) {
    mid(false);
}

NOINLINE int fib(int n) {
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

NOINLINE int compare(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

int main(void) {
    for (int i = 0; i < 100; i++) i < 30 ? a() : b();
    CHECK_EQUAL(fib(15), 610);
    qsort((int[]){2, 1}, 2, sizeof(int), compare);
}
