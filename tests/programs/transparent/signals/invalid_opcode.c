// Bytes that are an instruction on no processor raise SIGILL where they stand. Programs probe for features so.
#include "check.h"

static uint8_t *code;

HANDLER(skip) {
    CHECK(info->si_addr == code + 1 && SAVED(RIP) == (greg_t)code + 1);
    SAVED(RIP) += 1;
}

int main(void) {
    code = map(PAGE, PROT_RWX);
    memcpy(code, (uint8_t[]){0x90, 0x06}, 2);
    write_return(code + 2, 7);
    handle(SIGILL, skip, 0);
    CHECK_EQUAL(call(code), 7);
}
