// Fails if a system call is cut short, as a stop or a signal that is ignored can make happen under ptrace.
#include "../../programs/include/check.h"
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>

static unsigned char data[1 << 22], received[1 << 12];

static void receive(int from, size_t len) {
    for (size_t done = 0, rounds = 0; done < len; rounds++) {
        ssize_t got = read(from, received, MIN(sizeof received, sizeof data - done % sizeof data));
        CHECK(got > 0 && !memcmp(received, data + done % sizeof data, got));
        done += got;
        if (rounds % 256 == 0) kill(getppid(), SIGWINCH);
    }
}

int main(void) {
    int ends[2], zeros = open("/dev/zero", O_RDONLY), poller = epoll_create1(0), status;
    for (int round = 0; round < 20; round++) CHECK(read(zeros, data, sizeof data) == sizeof data);
    for (int round = 0; round < 3; round++) CHECK(getrandom(data, sizeof data, 0) == sizeof data);
    for (int round = 0; round < 200; round++) CHECK(epoll_wait(poller, &(struct epoll_event){}, 1, 1) == 0);

    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    if (!fork()) receive(ends[0], 16 * sizeof data), _exit(0);
    close(ends[0]);
    struct iovec halves[] = {{data, sizeof data / 2}, {data, 0}, {data + sizeof data / 2, sizeof data / 2}};
    for (int round = 0; round < 4; round++) {
        CHECK(write(ends[1], data, sizeof data) == sizeof data);
        CHECK(writev(ends[1], halves, 3) == sizeof data);
        CHECK(send(ends[1], data, sizeof data, 0) == sizeof data);
        CHECK(sendmsg(ends[1], &(struct msghdr){.msg_iov = halves, .msg_iovlen = 3}, 0) == sizeof data);
    }
    CHECK(wait(&status) > 0 && status == 0);
}
