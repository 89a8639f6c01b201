# Sourced by every script here. `.ci/run` runs each file in `checks/`; to run one alone, first
# run `.ci/install` and `cargo test --workspace`, which builds the examples' programs.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../.." && pwd)
cd "$root"
e2e=mcp-runtime/tests/e2e
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR
bin=$CARGO_TARGET_DIR/debug
tools=$root/target/ci-tools
PATH=$tools/conda/bin:$tools/venv/bin:$PATH:/usr/sbin

# A folder outside the checkout, which goes when the script ends, as do its background commands.
scratch=$(mktemp -d)
clean_up() {
    local job
    for job in $(jobs -pr); do
        kill -- "-$job" 2>/dev/null || true
    done
    wait
    rm -rf "$scratch"
}
trap clean_up EXIT

fail() {
    echo "$0: $*" >&2
    exit 1
}

# in_background LOG COMMAND...: starts a command, whose id is then `$!`. `timeout` gives it a
# process group, and kills that if it outlives a signal by ten seconds.
in_background() {
    : >"$1"
    timeout --kill-after=10 35m "${@:2}" >>"$1" 2>&1 &
}

# serve "DEPLOYMENT..." COMMAND...: starts a server and waits until it has printed the URL of each
# deployment, which is then `${url[DEPLOYMENT]}`. Have the server listen on 127.0.0.1:0.
declare -A url
serve() {
    local log name
    log=$(mktemp -p "$scratch")
    in_background "$log" "${@:2}"
    for name in $1; do
        for _ in {1..300}; do
            url[$name]=$(sed -n "s|^$name: \(http://[^ ]*\) .*|\1|p" "$log")
            [[ -z ${url[$name]} ]] || continue 2
            kill -0 $! 2>/dev/null || break
            sleep 0.1
        done
        fail "$2 printed no URL for $name: $(cat "$log")"
    done
}

# Serves the CRM's three deployments on free ports, from a new database and a new store.
serve_crm() {
    export CRM_DATABASE=$scratch/crm.sqlite
    export CRM_{SUPPORT,SALES,BACKOFFICE}_LISTEN=127.0.0.1:0
    cp examples/crm/mcp.toml "$scratch/crm.toml"
    serve "support sales backoffice" "$bin/crm" serve --all --config "$scratch/crm.toml"
}

# Names the program of the runtime's unit tests in `UNIT_TESTS`. To run it then takes no lock of cargo's.
find_unit_tests() {
    [[ ! -v UNIT_TESTS ]] || return 0
    UNIT_TESTS=$(cargo test --locked --workspace --lib --no-run 2>&1 | sed -n 's/.*(\(.*mcp_runtime-.*\))$/\1/p')
    UNIT_TESTS=$(realpath -e "$UNIT_TESTS")
    export UNIT_TESTS
}

# For a server that cannot be told to listen on port 0.
free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# await_log LOG TEXT: waits until the latest background command has logged the text.
await_log() {
    for _ in {1..300}; do
        if grep -qF "$2" "$1"; then return; fi
        kill -0 $! 2>/dev/null || break
        sleep 0.1
    done
    fail "\"$2\" was not logged: $(cat "$1")"
}

# serve_redis PORT [OPTION...]: starts Redis, set to lose no key. A restart finds the earlier data.
serve_redis() {
    in_background "$scratch/redis.log" redis-server --bind 127.0.0.1 --port "$1" --dir "$scratch" \
        --save '' --appendonly yes --appendfsync always --maxmemory-policy noeviction "${@:2}"
    await_log "$scratch/redis.log" "Ready to accept connections"
}

# serve_postgres PORT: starts PostgreSQL, which lets the user `postgres` in with no password. A restart
# finds the earlier data.
serve_postgres() {
    local programs data=$scratch/postgres as=()
    programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
    mkdir -p "$data"
    # It refuses to run as root.
    if ((EUID == 0)); then
        as=(setpriv --reuid postgres --regid postgres --clear-groups)
        chmod o+x "$scratch"
        chown postgres "$data"
    fi
    [[ -e $data/PG_VERSION ]] || env -C "$data" "${as[@]}" "$programs/initdb" -D "$data" -U postgres -A trust -E UTF8 --no-sync >/dev/null
    in_background "$scratch/postgres.log" env -C "$data" "${as[@]}" "$programs/postgres" -D "$data" -h 127.0.0.1 -p "$1" -k ''
    await_log "$scratch/postgres.log" "ready to accept connections"
}
