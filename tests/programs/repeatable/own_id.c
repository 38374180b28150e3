// Whatever id a process is told that it has, the id works.
#include "check.h"
#include <time.h>

static volatile pid_t sender;

HANDLER(note_sender) { sender = info->si_pid; }

THREAD(wait_for_good) {
    for (;;) pause();
    return NULL;
}

int main(void) {
    pid_t own = getpid();
    CHECK_EQUAL(gettid(), own);
    handle(SIGUSR1, note_sender, 0);
    CHECK(kill(own, SIGUSR1) == 0 && sender == own && kill(getppid(), 0) == 0);
    CHECK_EQUAL(IN_CHILD(CHECK(getppid() == own && getpid() != own && kill(own, SIGUSR1) == 0)), 0);
    CHECK(sender != own && raise(SIGUSR1) == 0 && sender == own);

    char path[64], text[4096];
    snprintf(path, sizeof path, "/proc/%d/task/%d/comm", own, gettid());
    read_file(path, text, sizeof text);
    CHECK(strcmp(text, "own_id\n") == 0);

    CHECK(setpgid(own, own) == 0 && getpgrp() == own && kill(-own, 0) == 0);
    int file = open("/dev/null", O_RDONLY);
    CHECK(fcntl(file, F_SETOWN, own) == 0 && fcntl(file, F_GETOWN) == own);
    CHECK(prlimit(own, RLIMIT_NOFILE, NULL, &(struct rlimit){0, 0}) == 0);
    clockid_t clock;
    CHECK(clock_getcpuclockid(own, &clock) == 0 && clock_gettime(clock, &(struct timespec){0, 0}) == 0);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1, ._sigev_un._tid = gettid()};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &(timer_t){0}) == 0);

    // The C library sends signals for both, and checks their sender.
    pthread_t thread = start_thread(wait_for_good, NULL);
    CHECK(setgid(getgid()) == 0);
    CHECK(pthread_cancel(thread) == 0 && join_thread(thread) == PTHREAD_CANCELED);
}
