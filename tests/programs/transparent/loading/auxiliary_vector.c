// The auxiliary vector describes the program, wherever it is read from.
// @variants -pie -no-pie -static -static-pie
#include "check.h"
#include <link.h>
#include <sys/auxv.h>

enum { GET_AUXV = 0x41555856 };

extern const Elf64_Ehdr __ehdr_start;
extern char _start[];

static int find_loader(struct dl_phdr_info *object, size_t size UNUSED, void *base) {
    if (strstr(object->dlpi_name, "ld-linux")) *(uintptr_t *)base = object->dlpi_addr;
    return 0;
}

int main(int argc UNUSED, char **argv, char **environment) {
    CHECK_EQUAL(getauxval(AT_PHDR), (char *)&__ehdr_start + __ehdr_start.e_phoff);
    CHECK_EQUAL(getauxval(AT_PHNUM), __ehdr_start.e_phnum);
    CHECK_EQUAL(getauxval(AT_ENTRY), _start);
    CHECK(strcmp((char *)getauxval(AT_EXECFN), argv[0]) == 0);
    uintptr_t loader = 0;
    dl_iterate_phdr(find_loader, &loader);
    CHECK_EQUAL(getauxval(AT_BASE), loader);

    while (*environment++) {}
    Elf64_auxv_t *on_stack = (void *)environment, copy[64];
    size_t length = read_file("/proc/self/auxv", copy, sizeof copy);
    CHECK(length > 0 && memcmp(copy, on_stack, length) == 0);
    if (prctl(GET_AUXV, copy, sizeof copy, 0, 0) > 0) CHECK(memcmp(copy, on_stack, length) == 0);
    for (; on_stack->a_type; on_stack++) printf("%lu\n", on_stack->a_type);
}
