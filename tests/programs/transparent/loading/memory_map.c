// /proc/self/maps names the program's file, heap and stack.
// @variants -pie -static
#include "check.h"

static void check_mapping(const void *address, const char *permissions, const char *name) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[PAGE], found[5];
    uintptr_t start, end;
    do CHECK(fgets(line, sizeof line, maps) && sscanf(line, "%lx-%lx %4s", &start, &end, found) == 3);
    while ((uintptr_t)address < start || (uintptr_t)address >= end);
    CHECK(strcmp(found, permissions) == 0 && strstr(line, name));
    fclose(maps);
}

int main(int argc, char **argv) {
    check_mapping(main, "r-xp", realpath(argv[0], NULL));
    check_mapping(&argc, "rw-p", "[stack]");
    check_mapping(sbrk(PAGE), "rw-p", "[heap]");

    pthread_attr_t attributes;
    void *bottom;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    CHECK(pthread_attr_getstack(&attributes, &bottom, &size) == 0);
    CHECK((uintptr_t)&argc - (uintptr_t)bottom < size);
}
