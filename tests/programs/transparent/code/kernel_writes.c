// The kernel writes into pages whose code has run: by read, readv, a result structure and a signal frame.
#include "check.h"
#include <sys/uio.h>

static uint8_t *fresh_code(size_t bytes) {
    uint8_t *code = map(bytes, PROT_RWX);
    for (size_t offset = 0; offset < bytes; offset += PAGE) {
        write_return(code + offset, 1);
        CHECK_EQUAL(call(code + offset), 1);
    }
    return code;
}

HANDLER(ignore) {}

int main(void) {
    int ends[2];
    uint8_t newer[RETURN_CODE_BYTES], *code = fresh_code(PAGE);
    write_return(newer, 2);
    CHECK(pipe(ends) == 0 && write(ends[1], newer, sizeof newer) > 0);
    CHECK(read(ends[0], code, sizeof newer) == sizeof newer && call(code) == 2);

    // A write that starts on an ordinary page must not come up short at the code.
    uint8_t *pages = map(2 * PAGE, PROT_RWX);
    write_return(pages + PAGE, 1);
    CHECK_EQUAL(call(pages + PAGE), 1);
    int file = memfd_create("code", 0);
    CHECK(pwrite(file, newer, sizeof newer, PAGE) > 0);
    CHECK_EQUAL(readv(file, &(struct iovec){pages, PAGE + sizeof newer}, 1), PAGE + sizeof newer);
    CHECK_EQUAL(call(pages + PAGE), 2);

    CHECK(stat("/", (struct stat *)(fresh_code(PAGE) + 64)) == 0);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, fresh_code(PAGE) + 64, 8) == 0);
    // The child is gone once it has been waited for, so this call cannot simply be tried again.
    pid_t child = fork();
    if (child == 0) _exit(3);
    int *status = (int *)(fresh_code(PAGE) + 64);
    CHECK(waitpid(child, status, 0) == child && *status == 3 << 8);

    CHECK(sigaltstack(&(stack_t){.ss_sp = fresh_code(16 * PAGE), .ss_size = 16 * PAGE}, NULL) == 0);
    handle(SIGUSR1, ignore, SA_ONSTACK);
    CHECK(raise(SIGUSR1) == 0);
}
