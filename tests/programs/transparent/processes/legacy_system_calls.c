// `int $0x80` takes its 32-bit numbers and registers, and keeps RCX and R11.
// @build -no-pie
#include "check.h"

int main(void) {
    static const char text[] = "written\n";
    long result = 4;
    register long r11 asm("r11") = 11;
    const char *rcx = text;
    asm volatile("int $0x80" : "+a"(result), "+c"(rcx), "+r"(r11) : "b"(1), "d"(sizeof text - 1) : "memory");
    CHECK(r11 == 11 && result == sizeof text - 1 && rcx == text);
}
