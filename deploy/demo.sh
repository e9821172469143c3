#!/usr/bin/env bash
# demo.sh BUILD DIR [EXAMPLE]: starts the daemon on a temporary socket, counts DIR through it, and stops it. With the
# directory that `make example` writes, it also answers the README's question. It ends by saying how to open the page.
set -euo pipefail

fail() {
    echo "demo.sh: $*" >&2
    exit 2
}

# Stopping is the daemon's to do cleanly, so a failure there is the script's too.
finish() {
    local status=$?
    if [[ -n $daemon ]]; then
        kill "$daemon" 2>/dev/null || true
        wait "$daemon" || status=2
    fi
    rm -rf "$scratch"
    exit "$status"
}

# Shows what the daemon logs until it is ready. The pipe stays open, and has room for the few lines to come.
start_daemon() {
    local line
    mkfifo "$scratch/log"
    "$build/hayraked" --root "$directory" --listen "$address" 2>"$scratch/log" &
    daemon=$!
    exec 3<"$scratch/log"
    while IFS= read -r -t 60 -u 3 line; do
        printf '%s\n' "$line" >&2
        [[ $line != *' ready' ]] || return 0
    done
    fail "hayraked did not start"
}

show_command() {
    printf '\n$%s\n' "$(printf ' %q' "$@")" >&2
}

chart_example() {
    local question=("$build/hayrake" --where 'status>=500' --every 5m "$1/web")
    printf '\nWhen did the requests of the example shop fail? docs/tutorial.md finds out why.\n' >&2
    show_command "${question[@]}"
    TZ=UTC "${question[@]}"
}

# The command is only shown, since it would run until it is interrupted.
offer_page() {
    printf '\nTo explore %s in a browser, run this and open the address that it prints:\n' "$1" >&2
    printf '   %s\n' "$(printf ' %q' "$build/hayrake" --web "$2")" >&2
}

[[ $# -eq 2 || $# -eq 3 ]] || fail "usage: demo.sh BUILD DIR [EXAMPLE]"
build=$1
# No shell expands the tilde in `make run DIR=~/logs` unless it is bash.
directory=${2/#\~\//${HOME:-}/}
[[ -d $directory ]] || fail "$(printf %q "$directory") is not a directory; name one with: make run DIR=..."
directory=$(realpath -- "$directory")

# Not under TMPDIR, which may be too long for a socket's path.
scratch=$(mktemp -d /tmp/hayrake-demo.XXXXXX)
address=unix:$scratch/socket
daemon=
trap finish EXIT
start_daemon

command=("$build/hayrake" --server "$address" --lines --words --bytes "$directory")
show_command "${command[@]}"
status=0
"${command[@]}" || status=$?
# An ordinary user may not read all of /var/log. hayrake has named those files, and the demonstration worked.
if [[ $status -eq 1 ]]; then
    echo "The count is not complete: the messages above give the reasons." >&2
fi
[[ $status -le 1 ]] || exit "$status"
if [[ $# -eq 3 ]]; then
    chart_example "$3"
    offer_page "the example shop" "$3"
fi
offer_page "your own files" "$directory"
