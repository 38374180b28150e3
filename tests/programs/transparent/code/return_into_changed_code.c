// A callee replaces the code that it returns to.
#include "check.h"

static uint8_t *page;
static int version, protection;

static void replace_caller(void) {
    if (protection == PROT_RX) protect(page, PAGE, PROT_RW);
    write_return(page + 4, version);
    if (protection == PROT_RX) protect(page, PAGE, PROT_RX);
}

int main(void) {
    int protections[] = {PROT_RX, PROT_RWX};
    for (size_t i = 0; i < LENGTH(protections); i++) {
        page = map(PAGE, PROT_RW);
        // push %rax; call *%rdi; pop %rax
        memcpy(page, (uint8_t[]){0x50, 0xff, 0xd7, 0x58}, 4);
        protect(page, PAGE, protection = protections[i]);
        for (version = 0; version < 100; version++)
            CHECK_EQUAL(((int (*)(void (*)(void)))page)(replace_caller), version);
    }
}
