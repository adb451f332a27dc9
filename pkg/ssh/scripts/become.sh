#!/bin/sh
# Runs "$@" as root. $0 is the command's tag, which starts each marker for the client.
export LC_ALL=C PATH="$PATH:/usr/local/bin:/usr/bin:/bin"
printf '%s:begin;' "$0" >&2
[ "$(id -u)" != 0 ] || exec "$@"
command -v sudo >/dev/null || {
	echo "sudo is not installed" >&2
	exit 1
}
exec sudo -H -S -p "$0:password;" -- "$@"
