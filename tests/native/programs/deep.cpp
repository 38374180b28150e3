// Works below 500 frames, in a thread, with a realigned stack.
#include "spin.h"
#include <thread>

extern "C" __attribute__((noipa)) int leaf(int len) {
    alignas(64) volatile char aligned[64];
    volatile char *variable = static_cast<char *>(__builtin_alloca(len));
    aligned[0] = variable[0] = 1;
    spin(300000);
    return aligned[0];
}

extern "C" __attribute__((noipa)) int descend(int depth) {
    volatile int kept = depth;
    return (depth > 1 ? descend(depth - 1) : leaf(100)) + kept;
}

int main() { std::thread(descend, 500).join(); }
