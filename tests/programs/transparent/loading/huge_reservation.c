// A terabyte can be reserved, code and libraries beyond it work, and the sanitizers' shadow range is free.
#include "check.h"
#include <dlfcn.h>

int main(void) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *shadow = (void *)0x7fff8000;
    CHECK(mmap(shadow, 16L << 40, PROT_NONE, flags | MAP_FIXED_NOREPLACE, -1, 0) == shadow);
    uint8_t *reserved = mmap(NULL, 1L << 40, PROT_NONE, flags, -1, 0);
    CHECK(reserved != MAP_FAILED);
    protect(reserved, PAGE, PROT_RWX);
    write_return(reserved, 5);
    CHECK_EQUAL(call(reserved), 5);

    double (*cosine)(double) = dlsym(dlopen("libm.so.6", RTLD_NOW), "cos");
    printf("%.12f\n", cosine(1));
}
