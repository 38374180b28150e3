// However a program waits, the wait ends, and the clock then shows that its time has passed.
#include "check.h"
#include <linux/futex.h>
#include <mqueue.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <time.h>

#define MILLISECONDS 5
#define SPAN (MILLISECONDS * 1000000L)
#define TAKES_ITS_TIME(...)                          \
    do {                                             \
        long start = now(CLOCK_MONOTONIC);           \
        __VA_ARGS__;                                 \
        CHECK(now(CLOCK_MONOTONIC) - start >= SPAN); \
    } while (0)

static long now(clockid_t clock) {
    struct timespec time;
    CHECK(clock_gettime(clock, &time) == 0);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static struct timespec soon(clockid_t clock) {
    long time = now(clock) + SPAN;
    return (struct timespec){time / 1000000000, time % 1000000000};
}

HANDLER(ignore) {}

int main(void) {
    struct timespec span = {0, SPAN}, end;
    struct timeval short_span = {0, SPAN / 1000};
    sigset_t none, alarms;
    int word = 0, pair[2];
    sem_t semaphore;
    sigemptyset(&none), sigemptyset(&alarms), sigaddset(&alarms, SIGALRM), sem_init(&semaphore, 0, 0);

    TAKES_ITS_TIME(nanosleep(&span, NULL));
    TAKES_ITS_TIME(poll(NULL, 0, MILLISECONDS));
    TAKES_ITS_TIME(ppoll(NULL, 0, &span, &none));
    TAKES_ITS_TIME(select(0, NULL, NULL, NULL, &(struct timeval){0, SPAN / 1000}));
    TAKES_ITS_TIME(epoll_wait(epoll_create(1), &(struct epoll_event){0}, 1, MILLISECONDS));
    TAKES_ITS_TIME(CHECK_FAILS(sigtimedwait(&alarms, NULL, &span), EAGAIN));
    TAKES_ITS_TIME(CHECK_FAILS(syscall(SYS_futex, &word, FUTEX_WAIT, 0, &span), ETIMEDOUT));
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    CHECK(setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &short_span, sizeof short_span) == 0);
    TAKES_ITS_TIME(CHECK_FAILS(recv(pair[0], &word, 1, 0), EAGAIN));

    handle(SIGALRM, ignore, 0);
    change_mask(SIG_BLOCK, SIGALRM);
    for (clockid_t clock = CLOCK_REALTIME; clock <= CLOCK_MONOTONIC; clock++) {
        TAKES_ITS_TIME(end = soon(clock), clock_nanosleep(clock, TIMER_ABSTIME, &end, NULL));
        TAKES_ITS_TIME(end = soon(clock), CHECK_FAILS(sem_clockwait(&semaphore, clock, &end), ETIMEDOUT));
        int descriptor = timerfd_create(clock, 0);
        TAKES_ITS_TIME(timerfd_settime(descriptor, TFD_TIMER_ABSTIME, &(struct itimerspec){{0, 0}, soon(clock)}, NULL),
                       CHECK_EQUAL(read(descriptor, &end, 8), 8));
        timer_t timer;
        CHECK(timer_create(clock, NULL, &timer) == 0);
        TAKES_ITS_TIME(timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){{0, 0}, soon(clock)}, NULL),
                       sigsuspend(&none));
    }
    TAKES_ITS_TIME(CHECK_EQUAL(IN_CHILD(nanosleep(&span, NULL)), 0));
    TAKES_ITS_TIME(alarm_every(1000); for (int rings = 0; rings < MILLISECONDS; rings++) sigsuspend(&none));
    alarm_every(0);

    // As a benchmark's harness finds how many rounds to time.
    for (long rounds = 1000, took = 0; took < SPAN; rounds *= 2) {
        long start = now(CLOCK_MONOTONIC);
        for (long round = 0; round < rounds; round++) __asm__ volatile(".rept 30\n xor %%eax, %%eax\n .endr" ::: "rax");
        took = now(CLOCK_MONOTONIC) - start;
    }
}
