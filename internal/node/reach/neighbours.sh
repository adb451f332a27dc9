#!/bin/sh
# Prints each of the addresses after $1 that a machine on the link $1 answers for, with its hardware address.
# No firewall hides a machine from ARP, which the kernel sends for any packet.
link=$1
shift
if ! command -v bash >/dev/null; then
	echo "it lacks bash" >&2
	exit 1
fi
# What the kernel remembers may be out of date.
for address; do echo "neigh del $address dev $link"; done | ip -force -batch - >/dev/null 2>&1
# shellcheck disable=SC2016 # for bash to expand
bash --norc -p -c 'for address; do echo >"/dev/udp/$address/9"; done' - "$@" 2>/dev/null
sleep 1.5
ip neigh show dev "$link" | awk -v asked=" $* " '$2 == "lladdr" && $NF != "FAILED" && index(asked, " " $1 " ") { print $1, $3 }'
