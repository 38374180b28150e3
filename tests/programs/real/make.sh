#!/usr/bin/env bash
# A parallel build: the job server, the compiler, the assembler and the linker.
set -eu

for i in {1..8}; do echo "int part$i(int x) { return x * $i + 1; }" >"part$i.c"; done
echo 'int part3(int), part8(int); int main(void) { return part3(part8(1)); }' >main.c
cat >Makefile <<'END'
CFLAGS = -O2
main: $(patsubst %.c,%.o,$(wildcard *.c))
END
MAKEFLAGS='' make --silent -j4
sha256sum main
./main || echo "main says $?"
