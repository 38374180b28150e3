// isolate COMMAND [ARGS...]: runs a command where it can see no other process and no network but its own loopback.
// All that it leaves running is killed when it ends, or when this tool does.
#include "namespaces.h"
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

static void raise_loopback(void) {
    int any = socket(AF_INET, SOCK_DGRAM, 0);
    CHECK(ioctl(any, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}) == 0);
    close(any);
}

static int act_as_init(char **command) {
    CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
    CHECK(mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0);
    CHECK(mount("tmpfs", "/dev/shm", "tmpfs", 0, "size=1g") == 0);
    // Process groups and sessions whose leaders are outside would have the id 0.
    CHECK(setsid() == 1);
    pid_t child = fork();
    if (child == 0) CHECK(execvp(command[0], command) == 0);
    int status;
    for (pid_t ended; (ended = wait(&status)) != child;) CHECK(ended > 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv) {
    CHECK(argc >= 2);
    enter_namespaces(CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS);
    raise_loopback();
    return IN_CHILD(_exit(act_as_init(argv + 1)));
}
