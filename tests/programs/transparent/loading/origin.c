// $ORIGIN is the program's directory, and the loader lists only the program's own modules.
// @build -Wl,-rpath,$ORIGIN
#include "check.h"
#include <dlfcn.h>
#include <libgen.h>
#include <link.h>

static int print_name(struct dl_phdr_info *object, size_t size UNUSED, void *data UNUSED) {
    return puts(object->dlpi_name) < 0;
}

int main(int argc UNUSED, char **argv) {
    char origin[PAGE];
    CHECK(dlinfo(dlopen(NULL, RTLD_NOW), RTLD_DI_ORIGIN, origin) == 0);
    CHECK(strcmp(origin, dirname(realpath(argv[0], NULL))) == 0);
    dl_iterate_phdr(print_name, NULL);
}
