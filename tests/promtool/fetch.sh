#!/bin/sh
# Usage: fetch.sh FILE
# Puts promtool at FILE. Debian 12 has it only in the package of the Prometheus server, which starts a service when
# it is installed, so the package is unpacked instead.
set -eu

target=$1
mkdir -p "$(dirname "$target")"
if installed=$(command -v promtool); then
    exec ln -sf "$installed" "$target"
fi
command -v apt-get >/dev/null

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# apt's own user, to which it would hand the download, cannot write to a private directory.
download() {
    (cd "$work" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" prometheus)
}

echo "Unpacking promtool from Debian's prometheus package, which is not installed"
if ! download; then
    # An image often has no package lists, or old ones.
    as_root=
    [ "$(id -u)" = 0 ] || as_root="sudo -n"
    $as_root apt-get update -qq
    download
fi
dpkg-deb --fsys-tarfile "$work"/prometheus_*.deb | tar -x -C "$work" ./usr/bin/promtool
install "$work/usr/bin/promtool" "$target.part"
mv "$target.part" "$target"
