#!/bin/sh
# Usage: depends.sh BUILD
# Prints the Debian packages that the programs in BUILD need, each with the least version that has what they call.
set -eu
export LC_ALL=C

here=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# Libraries that are loaded at first use are in no ELF header, but their names and their functions' names are in the
# objects, as text. A stand-in library that is linked to those functions shows them to dpkg-shlibdeps.
strings -n 3 "$build/libcore.a" | sort -u >"$work/texts"
cd "$work"
set --
grep -Ex 'lib[[:alnum:]_+-]+\.so[.0-9]*' texts >sonames
while read -r soname; do
    set -- "$@" "-l:$soname"
    nm -D --defined-only --without-symbol-versions --just-symbols "$("${CC:-cc}" -print-file-name="$soname")"
done <sonames >exported
sort -u exported | comm -12 - texts | sed 's/.*/extern char &[]; void *use_& = &;/' >loaded.c
"${CC:-cc}" -shared -fPIC -o loaded loaded.c -Wl,--no-as-needed "$@"

# It wants to be run beside a debian/control, on files in a package's tree.
mkdir -p debian/hayrake/DEBIAN
touch debian/control
cp "$here/shlibs.local" debian
cp loaded "$build/hayrake" "$build/hayraked" debian/hayrake
dpkg-shlibdeps --warnings=0 -Tsubstvars debian/hayrake/loaded debian/hayrake/hayrake debian/hayrake/hayraked
# No library depends on the authorities that a bucket's certificate is checked against, or on the time zones.
sed -n 's/^shlibs:Depends=\(.*\)/\1, ca-certificates, tzdata/p' substvars
