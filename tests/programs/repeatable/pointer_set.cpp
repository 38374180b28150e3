// A table that is keyed by addresses, and filled from the library's source of random numbers.
#include <chrono>
#include <iostream>
#include <random>
#include <unordered_set>

int main() {
    std::mt19937 random{std::random_device{}()};
    std::unordered_set<char *> blocks;
    for (int i = 0; i < 2000; i++) blocks.insert(new char[random() % 1000]);
    std::cout << static_cast<void *>(*blocks.begin()) << ' '
              << std::chrono::steady_clock::now().time_since_epoch().count() << '\n';
}
