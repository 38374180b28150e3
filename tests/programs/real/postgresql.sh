#!/usr/bin/env bash
# A server that listens only on a socket in its own directory, under pgbench.
set -eu

if ((EUID == 0)); then
    # The server refuses to run as root, and the other user may be unable to read this file.
    exec setpriv --reuid 65534 --regid 65534 --clear-groups bash -c "$(<"$0")"
fi
installed=(/usr/lib/postgresql/*/bin)
unset "${!PG@}"
export PATH=${installed[-1]}:/usr/bin:/bin LC_ALL=C PGDATA=$PWD/data PGHOST=$PWD/data PGDATABASE=postgres
exec 3>&2 2>log
trap 'cat log >&3' ERR

initdb --auth=trust --no-sync >&2
postgres -c listen_addresses= -c unix_socket_directories="$PGHOST" -c fsync=off &
server=$!
until pg_isready --quiet; do
    kill -0 "$server"
    sleep 0.1
done
pgbench --initialize --quiet
pgbench --client=4 --jobs=2 --transactions=250 --random-seed=1 | grep 'actually processed: 1000/1000'
psql --no-psqlrc --command='
    SET min_parallel_table_scan_size = 0; SET parallel_setup_cost = 0;
    SELECT (SELECT sum(abalance) FROM pgbench_accounts) AS balance, sum(delta), count(*) FROM pgbench_history'
kill -INT "$server"
wait "$server"
