// The C library's start-up, formatted output and exit.
#include <stdio.h>

int main(void) {
    printf("%s %d %.3f %g\n", "hello", 42, 3.14159, 1e100);
}
