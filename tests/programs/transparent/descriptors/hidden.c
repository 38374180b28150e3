// No descriptor shows but the program's own, by listing or by probing.
#include "check.h"
#include <dirent.h>

int main(void) {
    DIR *listing = opendir("/proc/self/fd");
    for (struct dirent *entry; (entry = readdir(listing));) puts(entry->d_name);
    closedir(listing);

    struct stat status;
    long limit = sysconf(_SC_OPEN_MAX);
    for (int descriptor = 0; descriptor < limit && descriptor < 70000; descriptor++) {
        if (fcntl(descriptor, F_GETFD) >= 0) printf("fcntl %d\n", descriptor);
        if (fstat(descriptor, &status) == 0) printf("fstat %d\n", descriptor);
        if (close(dup(descriptor)) == 0) printf("dup %d\n", descriptor);
    }
}
