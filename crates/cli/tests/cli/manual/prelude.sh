# Comes before a page's commands.
set -Eeuo pipefail
trap 'echo "failed with status $?: $BASH_COMMAND" >&2' ERR
trap 'kill $(jobs -p) 2>/dev/null && wait || true' EXIT

# A reader would give a server a terminal of its own. Here it gets a free port on loopback.
start_server() {
    local arguments=() log
    while [ $# != 0 ]; do
        if [ "$1" = --listen ]; then shift; else arguments+=("$1"); fi
        shift
    done
    log=$(mktemp -p .)
    env planwright "${arguments[@]}" --listen 127.0.0.1:0 >"$log" 2>&1 &
    until port=$(grep -oPi 'listening on .*:\K[0-9]+' "$log"); do
        kill -0 $! || { cat "$log" >&2; return 1; }
        sleep 0.05
    done
}

planwright() {
    case $1 in
    serve) start_server "$@"; served_port=$port ;;
    worker) start_server "$@"; worker=http://127.0.0.1:$port ;;
    *) command planwright "$@" ;;
    esac
}

# As the user who started the server.
psql() {
    PGPORT=$served_port "$(scripts/postgres exec pg_config --bindir)/psql" -X "$@"
}

# For a command that cannot run here.
accepts() {
    command "$1" --parse-only "${@:2}"
}
