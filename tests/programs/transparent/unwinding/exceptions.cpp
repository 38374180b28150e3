// Throw, rethrow and catch, through destructors and through the C library.
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

static int destroyed;

struct Guard {
    ~Guard() { destroyed++; }
};

[[gnu::noipa]] static void descend(int depth) {
    Guard guard;
    if (depth == 0) {
        int pair[] = {2, 1};
        std::qsort(pair, 2, sizeof *pair, [](const void *, const void *) -> int { throw std::runtime_error("deep"); });
    }
    try {
        if (depth > 0) descend(depth - 1);
    } catch (...) {
        throw;
    }
}

int main() {
    for (int round = 0; round < 20; round++) {
        try {
            descend(round);
        } catch (const std::exception &error) {
            std::printf("%s %d\n", error.what(), destroyed);
        }
    }
    return destroyed != 210;
}
