#!/bin/sh
# Prints each of the addresses after $1 that a machine on the link $1 has, with its hardware address.
# It goes by ARP or neighbour discovery, which a machine answers even if it drops all else.
set -eu
PATH=$PATH:/usr/sbin:/sbin
link=$1
shift
command -v bash >/dev/null || { echo "it lacks bash" >&2 && exit 1; }

# The kernel would answer from its cache, which may remember a machine that is gone.
for address; do ip neighbour flush to "$address" dev "$link"; done
# An empty line for the discard port makes it ask. A POSIX shell cannot send one; bash can.
# shellcheck disable=SC2016 # for bash to expand
bash --norc -p -ec 'for address; do echo >"/dev/udp/$address/9"; done' - "$@"

# The kernel asks three times, a second apart.
tries=30
while [ $((tries -= 1)) -ge 0 ]; do
	entries=$(ip neighbour show dev "$link" | awk -v asked=" $* " 'index(asked, " " $1 " ")')
	case $entries in
	*INCOMPLETE*) sleep 0.1 ;;
	*) break ;;
	esac
done
[ -n "$entries" ] || { echo "its packets for $1 do not leave by $link" >&2 && exit 1; }
printf '%s\n' "$entries" | awk '$2 == "lladdr" { print $1, $3 }'
