#!/bin/sh
# Usage: packages.sh list|check|install GROUP...
# A group is a file in deploy/packages/ that names Debian 12 packages, one a line.
set -eu

action=$1
shift
wanted=$(cd "$(dirname "$0")/packages" && sed -e 's/ *#.*//' -e '/^$/d' "$@" | sort -u)

if [ "$action" = list ]; then
    echo "$wanted"
    exit 0
fi
# Elsewhere than on Debian and its relatives the packages have other names, and the compiler has the last word.
command -v dpkg-query >/dev/null || exit 0

# shellcheck disable=SC2086 # one word a package
present=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' $wanted 2>/dev/null | sed -n 's/^installed //p')
missing=$(echo "$wanted" | grep -vxF -e "$present" | xargs)
[ -n "$missing" ] || exit 0

if [ "$action" = check ]; then
    echo "These packages are missing: $missing" >&2
    echo "Install them with apt-get, or let 'make run' or 'make test' do it." >&2
    exit 1
fi

echo "Installing the missing packages: $missing"
as_root=
[ "$(id -u)" = 0 ] || as_root=$(command -v sudo) || {
    echo "That needs root, and there is no sudo. As root, run: apt-get update && apt-get install $missing" >&2
    exit 1
}
$as_root apt-get update -qq
# shellcheck disable=SC2086 # one word a package
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null
