#!/usr/bin/env bash
# Subshells, substitutions, traps, background jobs and a coprocess.
set -eu

trap 'echo "caught USR1"' USR1
trap 'echo "leaving"' EXIT
declare -A squares
for ((i = 0; i < 300; i++)); do squares[n$i]=$((i * i)); done
echo "${#squares[@]} ${squares[n299]} $(printf '%s\n' "${squares[@]}" | sort -n | tail -n 1)"

for i in 1 2 3 4; do
    (exit "$i") &
    wait $! || echo "job ended with $?"
done
kill -USR1 $$
diff <(seq 5) <(seq 2 6) || echo "diff says $?"
yes | head -n 1
echo "pipe ended with ${PIPESTATUS[0]}"

coproc cat
echo "there and back" >&"${COPROC[1]}"
read -r line <&"${COPROC[0]}"
echo "$line"
timeout 0.1 sleep 600 || echo "timeout says $?"
