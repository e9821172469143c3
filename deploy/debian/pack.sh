#!/bin/sh
# Usage: pack.sh BUILD VERSION MAINTAINER
# Makes the package from the tree that make install has put in BUILD/deb, with the libraries in BUILD/depends.
set -eu
umask 022

here=$(dirname "$0")
build=$1
version=$2
maintainer=$3
tree=$build/deb

strip --remove-section=.comment "$tree"/usr/bin/*
gzip -9n "$tree"/usr/share/man/man*/*
# Debian's zsh keeps site-functions for /usr/local.
mv "$tree/usr/share/zsh/site-functions" "$tree/usr/share/zsh/vendor-completions"
# hayrake holds a static copy of jemalloc, whose licence asks for this.
install -D -m 644 /usr/share/doc/libjemalloc-dev/copyright "$tree/usr/share/doc/hayrake/copyright.jemalloc"

kibibytes=$(du -sk --apparent-size "$tree" | cut -f1)
install -D -m 755 -t "$tree/DEBIAN" "$here/postinst" "$here/prerm"
(cd "$tree" && find usr -type f -exec md5sum {} + | sort -k2 >DEBIAN/md5sums)
cat >"$tree/DEBIAN/control" <<EOF
Package: hayrake
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: $maintainer
Installed-Size: $kibibytes
Depends: $(cat "$build/depends")
Section: utils
Priority: optional
Description: count lines, bytes and pattern matches in large files and log archives
 hayrake counts in plain, compressed and archived files on all cores, and says
 when a count is not complete. hayraked serves the same counts to Redis clients
 and over HTTP, with a page to explore them in a browser.
 The service is not started or enabled by this package.
EOF
dpkg-deb --root-owner-group --build "$tree" "$build"
