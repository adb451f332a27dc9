#!/bin/sh
# Runs the program $2 for each connection to the address $1, with the further arguments, of which
# the first is its folder. Prints "listening", and stops when stdin ends.
set -eu
place=$1 program=$2
shift 2
# Only the folder itself is private: the registry, which is not root, passes through its parent.
mkdir -p "${1%/*}"
(umask 077 && mkdir -p "$1")
rm -rf "$1"/*.partial
systemd-socket-activate --listen "$place" --accept --inetd /bin/sh -c "$program" take-file "$@" </dev/null >/dev/null 2>&1 &
listener=$!
trap 'kill $listener 2>/dev/null; wait $listener || true' EXIT
trap 'trap "" HUP PIPE TERM; exit 1' HUP PIPE TERM
tries=250
until ss -Hltnp src "$place" | grep -q "pid=$listener,"; do
	kill -0 $listener
	[ $((tries -= 1)) -gt 0 ]
	sleep 0.02
done
echo listening
cat >/dev/null
