// A write through /proc/self/mem changes code that the program may not write, even its own text.
#include "check.h"

extern const char in_text[];
asm("in_text: mov $0, %eax; ret");

int main(void) {
    uint8_t *anonymous = map(PAGE, PROT_RW);
    write_return(anonymous, 0);
    protect(anonymous, PAGE, PROT_RX);
    int memory = open("/proc/self/mem", O_RDWR);
    const void *functions[] = {in_text, anonymous};
    for (size_t i = 0; i < LENGTH(functions); i++) {
        off_t immediate = (off_t)functions[i] + 1;
        CHECK_EQUAL(call(functions[i]), 0);
        // Hardened kernels refuse.
        if (pwrite(memory, &(int){1}, sizeof(int), immediate) < 0) return puts("refused") < 0;
        CHECK_EQUAL(call(functions[i]), 1);
        CHECK(lseek(memory, immediate, SEEK_SET) == immediate && write(memory, &(int){2}, sizeof(int)) > 0);
        CHECK_EQUAL(call(functions[i]), 2);
    }
}
