#!/usr/bin/env bash
# Database workload: PostgreSQL under pgbench, with a process for each client. It listens only in its own directory.
# `postgres.sh prepare` writes a filled cluster to standard output; `postgres.sh ARCHIVE` runs on a copy of one.
set -euo pipefail
[[ $1 == prepare ]] || exec <"$1"

work() {
    set -euo pipefail
    installed=(/usr/lib/postgresql/*/bin)
    unset "${!PG@}"
    PGDATA=$(mktemp -d)
    export PATH=${installed[-1]}:/usr/bin:/bin LC_ALL=C PGDATA PGHOST=$PGDATA PGDATABASE=postgres
    cd "$PGDATA"
    trap 'rm -rf "$PGDATA"' EXIT
    if [[ $1 == prepare ]]; then initdb --auth=trust --no-sync --wal-segsize=1 --username=bench >/dev/null; else tar x; fi
    export PGUSER=bench

    postgres -c listen_addresses= -c unix_socket_directories="$PGHOST" -c fsync=off -c autovacuum=off &
    server=$!
    trap 'kill -QUIT "$server"; wait; rm -rf "$PGDATA"' EXIT
    until pg_isready --quiet; do
        kill -0 "$server"
        sleep 0.02
    done
    if [[ $1 == prepare ]]; then
        pgbench --initialize --quiet
    else
        pgbench --no-vacuum --client=4 --jobs=4 --transactions=300 --random-seed=1 | grep 'actually processed'
        psql --no-psqlrc --command='
            SELECT count(DISTINCT md5(aid::text)), sum(abalance), sum(delta)
            FROM pgbench_accounts LEFT JOIN pgbench_history USING (aid)'
    fi
    kill -INT "$server"
    trap 'rm -rf "$PGDATA"' EXIT
    wait "$server"
    # The two templates would only be more to copy.
    if [[ $1 == prepare ]]; then tar c --exclude=./base/1 --exclude=./base/4 .; fi
}

# The server refuses to run as root, and the other user may be unable to read this file.
if ((EUID == 0)); then
    exec setpriv --reuid 65534 --regid 65534 --clear-groups bash -c "$(declare -f work); work \"\$1\"" bash "$1"
fi
work "$1"
