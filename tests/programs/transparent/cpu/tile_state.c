// AMX permission is granted, and a tile survives a signal.
// @needs amx_tile
#include "check.h"

enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };

HANDLER(ignore) {}

int main(void) {
    CHECK(syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0);
    // Palette 1; tile 0 has 16 rows of 64 bytes.
    static _Alignas(64) uint8_t configuration[64] = {[0] = 1, [16] = 64, [48] = 16}, loaded[1024], stored[1024];
    for (size_t i = 0; i < sizeof loaded; i++) loaded[i] = i * 7;
    handle(SIGTRAP, ignore, 0);
    asm volatile("ldtilecfg %0; tileloadd (%1,%3), %%tmm0; int3; tilestored %%tmm0, (%2,%3); tilerelease"
                 :
                 : "m"(configuration), "r"(loaded), "r"(stored), "r"(64L)
                 : "memory");
    CHECK(memcmp(loaded, stored, sizeof loaded) == 0);
}
