// Destructors and handlers run in their own frames, and what follows a catch has the right parent.
// @variants -O1 -O2
// @calls thrower 100
// @calls cleaned 100
// @calls afterwards 100
// @path main;catcher;*;middle;*;cleaned
// @path main;afterwards
// @never thrower;*;cleaned
// @never catcher;*;afterwards
#include <stdexcept>

#define KEPT extern "C" __attribute__((noipa)) void

static volatile int sink;

KEPT cleaned() {
    sink = 1;
}

KEPT afterwards() {
    sink = 2;
}

KEPT thrower() {
    throw std::runtime_error("thrown");
}

KEPT middle() {
    struct Guard {
        __attribute__((always_inline)) ~Guard() { cleaned(); }
    } guard;
    try {
        thrower();
    } catch (...) {
        throw;
    }
}

KEPT catcher() {
    try {
        middle();
    } catch (const std::exception &) {
        sink = 3;
    }
}

int main() {
    for (int i = 0; i < 100; i++) catcher(), afterwards();
}
