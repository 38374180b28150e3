// LeakSanitizer finds the first thread by its id, and so the block that only its stack points to.
// @build -fsanitize=leak
#include <stdlib.h>

int main(void) {
    void *volatile block = malloc(9);
    exit(block == NULL);
}
