// Works for 100 ms, and waits for 200 ms in each of two ways.
#include "spin.h"
#include <sys/epoll.h>
#include <unistd.h>

__attribute__((noipa)) void works(void) { spin(100000); }
__attribute__((noipa)) int sleeps(void) { return usleep(200000) != 0; }
__attribute__((noipa)) int polls(void) { return epoll_wait(epoll_create1(0), &(struct epoll_event){}, 1, 200) != 0; }

int main(void) {
    works();
    return sleeps() + polls();
}
