// Spends 70, 20 and 10% of a second of CPU time in three functions.
#include "spin.h"

__attribute__((noipa)) void seventy(void) { spin(140000); }
__attribute__((noipa)) void twenty(void) { spin(40000); }
__attribute__((noipa)) void ten(void) { spin(20000); }

int main(void) {
    for (int round = 0; round < 5; round++) seventy(), twenty(), ten();
}
