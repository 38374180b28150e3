#!/bin/sh
# Runs in the emulated machine. Each step leaves its streams and its status in out/.

step() {
    name=$1
    shift
    abacist "$@" >"out/$name.stdout" 2>"out/$name.stderr"
    echo $? >"out/$name.status"
}

step stat stat -x, -e instructions:u,inst_retired:u loop
step verify verify -r3 --json out/verify.json --html out/verify.html
step raw verify -r3 -e r8 --json -
step marked stat loop
step time time -f '%x %M %U' sh -c 'spin 50000000; exit 3'
step sample sample -o out/short.out --json - spin 50000000
step ptrace sample --method ptrace -o out/long.out --json - spin 100000000
step report report --format folded out/short.out
step diff diff --json - --fail-above 50% out/short.out out/long.out
step clocks clocks --json -
step doctor doctor --json -
for command in count profile mix isa trace transitions sde 'stat --exact' verify; do
    # shellcheck disable=SC2086 # One of them is two words.
    step "engine-${command% *}" $command -- loop
done
