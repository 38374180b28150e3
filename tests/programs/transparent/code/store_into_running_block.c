// Each kind of store changes the very next instruction, on a private page and on a shared one.
#include "check.h"

// Each function takes a value in EDI, stores it in the immediate of its last MOV, and returns it.
#define FUNCTION(name, store) #name ":" store "; mov $0x11111111, %eax; 1: ret;"
asm("functions:"
    FUNCTION(by_mov, "mov %edi, 1f-4(%rip)")
    FUNCTION(by_exchange, "lea 1f-4(%rip), %rax; xchg %edi, (%rax)")
    FUNCTION(by_string, "mov %edi, %eax; lea 1f-4(%rip), %rdi; mov $1, %ecx; rep stosl")
    FUNCTION(by_vector, "movd %edi, %xmm0; movd %xmm0, 1f-4(%rip)")
    FUNCTION(by_callee, "jmp 3f; 2: mov %edi, 1f-4(%rip); ret; 3: call 2b")
    "functions_end:");
extern const char functions[], by_mov[], by_exchange[], by_string[], by_vector[], by_callee[], functions_end[];

int main(void) {
    const char *entries[] = {by_mov, by_exchange, by_string, by_vector, by_callee};
    int sharing[] = {MAP_PRIVATE, MAP_SHARED};
    for (size_t kind = 0; kind < LENGTH(sharing); kind++) {
        char *page = mmap(NULL, PAGE, PROT_RWX, sharing[kind] | MAP_ANONYMOUS, -1, 0);
        memcpy(page, functions, functions_end - functions);
        for (int value = 0; value < 300; value++) {
            int (*function)(int) = (void *)(page + (entries[value % LENGTH(entries)] - functions));
            CHECK_EQUAL(function(value), value);
        }
    }
}
