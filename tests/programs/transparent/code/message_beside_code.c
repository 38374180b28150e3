// No datagram is lost when the kernel writes its sender's name beside code that has run.
#include "check.h"
#include <sys/socket.h>

int main(void) {
    int ends[2];
    char text[4] = "";
    uint8_t *page = memset(map(PAGE, PROT_RWX), 0xc3, 1);
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    CHECK(bind(ends[1], &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)) == 0);
    CHECK(write(ends[1], "one", 3) == 3 && write(ends[1], "two", 3) == 3);
    ((void (*)(void))page)();
    struct msghdr message = {.msg_name = page + 64, .msg_namelen = 64, .msg_iov = &(struct iovec){text, 3}, .msg_iovlen = 1};
    CHECK(recvmsg(ends[0], &message, 0) == 3 && strcmp(text, "one") == 0);
}
