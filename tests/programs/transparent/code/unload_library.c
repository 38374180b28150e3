// Two libraries take turns at one address.
// @uses libraries/one.c libraries/two.c
#include "check.h"
#include <dlfcn.h>

int main(int argc UNUSED, char **argv) {
    for (int round = 0; round < 20; round++) {
        void *library = dlopen(argv[1 + round % 2], RTLD_NOW);
        CHECK(library);
        CHECK_EQUAL(call(dlsym(library, "number")), 1 + round % 2);
        CHECK(dlclose(library) == 0);
    }
}
