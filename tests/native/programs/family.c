// Four threads and a forked child each work for 200 ms, and so does a library that is loaded late.
// With an argument, the work waits for a line of input, and a line of output says when all is ready.
#include "spin.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef LIBRARY
void in_library(void) { spin(200000); }
#else
static pthread_barrier_t start;

__attribute__((noipa)) void *in_thread(void *unused) {
    pthread_barrier_wait(&start);
    spin(200000);
    return unused;
}

__attribute__((noipa)) void in_child(void) { spin(200000); }

int main(int argc, char **argv) {
    pthread_t threads[4];
    pthread_barrier_init(&start, 0, 5);
    for (int index = 0; index < 4; index++) pthread_create(&threads[index], 0, in_thread, argv);
    if (argc > 1 && (write(1, "\n", 1) != 1 || getchar() != '\n')) return 2;
    pthread_barrier_wait(&start);
    if (!fork()) in_child(), _exit(0);
    ((void (*)(void))dlsym(dlopen("./library.so", RTLD_NOW), "in_library"))();
    for (int index = 0; index < 4; index++) pthread_join(threads[index], 0);
    wait(0);
}
#endif
