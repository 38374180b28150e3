// Code faults only when execution reaches a page that may not be executed, even in mid-instruction.
#include "check.h"

static uint8_t *second_page;
static volatile long faults, fault_address;

HANDLER(make_executable) {
    faults++;
    fault_address = SAVED(RIP);
    CHECK(info->si_addr == second_page && info->si_code == SEGV_ACCERR);
    protect(second_page, PAGE, PROT_RX);
}

int main(void) {
    uint8_t *first_page = map(2 * PAGE, PROT_RW);
    second_page = first_page + PAGE;
    handle(SIGSEGV, make_executable, 0);
    for (int before_boundary = 0; before_boundary <= RETURN_CODE_BYTES; before_boundary++) {
        uint8_t *code = second_page - before_boundary;
        protect(first_page, 2 * PAGE, PROT_RW);
        memset(code - 8, 0x90, 8);
        write_return(code, before_boundary);
        protect(first_page, PAGE, PROT_RX);
        faults = 0;
        CHECK_EQUAL(call(code - 8), before_boundary);
        CHECK_EQUAL(faults, before_boundary < RETURN_CODE_BYTES);
        if (faults) CHECK_EQUAL(fault_address, before_boundary == 5 ? second_page : code);
    }
}
