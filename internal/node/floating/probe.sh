#!/bin/sh
# Prints the hardware address of the machine that has the address $1 on the link $2, if any does.
# It goes by ARP or neighbour discovery, which a machine answers even if it drops all else.
set -eu
PATH=$PATH:/usr/sbin:/sbin
address=$1 link=$2
command -v bash >/dev/null || { echo "it lacks bash" >&2 && exit 1; }

# The kernel would answer from its cache, which may remember a machine that is gone.
ip neighbour flush to "$address" dev "$link"
# An empty line for the discard port makes it ask. A POSIX shell cannot send one; bash can.
# shellcheck disable=SC2016 # for bash to expand
bash --norc -p -c 'echo >"/dev/udp/$0/9"' "$address"

# The kernel asks three times, a second apart.
tries=30
while [ $((tries -= 1)) -ge 0 ]; do
	entry=$(ip neighbour show to "$address" dev "$link")
	case $entry in
	*lladdr*)
		entry=${entry#*lladdr }
		echo "${entry%% *}"
		exit
		;;
	esac
	sleep 0.1
done
[ -n "$entry" ] || { echo "its packets for that address do not leave by $link" >&2 && exit 1; }
