#!/bin/sh
# Usage: install.sh add|remove MODE:SOURCE:PATH...
# The work of make install and make uninstall. Each PATH is under $TARGET; $BINDIR is where the programs will run.
set -eu
umask 022

action=$1
shift

# Where no shell has expanded it, as in `make install PREFIX=~/.local` under sh, it would name a directory "~".
case $TARGET in "~"*)
    echo "Write \$HOME in place of ~ in $TARGET." >&2
    exit 2
    ;;
esac

for entry; do
    IFS=: read -r mode source path <<EOF
$entry
EOF
    if [ "$action" = remove ]; then
        rm -f -- "$TARGET/$path"
        continue
    fi
    install -D -m "$mode" -- "$source" "$TARGET/$path"
    case $path in *.service)
        # systemd reads % as a specifier; then sed reads \, & and the delimiter.
        directory=$(printf '%s\n' "$BINDIR" | sed -e 's/%/%%/g' -e 's/[\\&|]/\\&/g')
        sed -i -e "s|^ExecStart=hayraked|ExecStart=\"$directory/hayraked\"|" -- "$TARGET/$path"
        ;;
    esac
done

if [ "$action" = add ]; then
    echo "Installed under $TARGET"
    exit 0
fi
# Only the directories that are Hayrake's own.
for directory in share/hayrake share/doc/hayrake; do
    [ ! -d "$TARGET/$directory" ] || find "$TARGET/$directory" -type d -empty -delete
done
echo "Removed from $TARGET"
