#!/bin/sh
# Sends test traffic from a pod's network. It starts in an empty network namespace, which $1 says what to do with:
#   new CONFIG      join it to the node like a pod's, with addresses that host-local leases under CONFIG
#   serve CONFIG    the same, and send a few full packets to whoever connects to port $3
#   borrow ADDRESS  use that of the CoreDNS pod with this address instead
#   host            use the node's own instead
# It prints "ready RESOLVER ADDRESS...". Then it answers each batch of lines "ID pod|host KIND ADDRESS PORT SECONDS DATA"
# on stdin, which an empty line ends, with "ID ok ANSWER" or "ID failed WHY", and "done". It ends with stdin.
set -u
export LC_ALL=C
host=/proc/1/ns/net
pod=/proc/$$/ns/net
[ "$(readlink $pod)" != "$(readlink $host)" ] || exit
if ! command -v bash >/dev/null || ! command -v systemd-socket-activate >/dev/null; then
	echo "unable"
	exit 0
fi
site=$1 setting=${2:-} link=vethsw$$ addresses='' listener=''

# lease ADD|DEL PID
lease() {
	printf %s "$setting" | CNI_COMMAND=$1 CNI_CONTAINERID=slipway-probe-$2 CNI_NETNS=$pod CNI_IFNAME=eth0 CNI_PATH=/opt/cni/bin \
		nsenter --net=$host /opt/cni/bin/host-local
}

# The link and its routes would go with the namespace, but only once its last connection has timed out.
leave() {
	trap '' HUP INT PIPE TERM
	[ -z "$listener" ] || kill "$listener"
	ip link delete eth0
	lease DEL $$
} >/dev/null 2>&1

join() {
	trap leave EXIT
	trap 'trap "" HUP INT PIPE TERM; exit 1' HUP INT PIPE TERM
	# Only a lease can outlive a probe that was killed outright.
	grep -rhs '^slipway-probe-' /run/cni-ipam | tr -dc '0-9\n' | while read -r process; do
		[ -d "/proc/$process" ] || lease DEL "$process"
	done
	leased=$(lease ADD $$) || { echo "no address is to be had: $leased" >&2 && return 1; }
	addresses=$(echo "$leased" | sed -n 's,.*"address": *"\([^/]*\)/.*,\1,p')
	mtu=$(sed -n 's/.*"mtu": *\([0-9]*\).*/\1/p' /etc/cni/net.d/10-slipway.conflist)
	# With one hardware address at both ends, neither has to discover the other, which takes IPv6 a second.
	both="address 02:00:00:00:00:01 mtu ${mtu:-1500}"
	inside="link add eth0 $both type veth peer name $link $both netns 1
link set eth0 arp off up"
	outside="link set $link arp off up"
	for address in $addresses; do
		case $address in *:*) everywhere=::/0 ;; *) everywhere=0.0.0.0/0 ;; esac
		inside="$inside
address add $address dev eth0
route add $everywhere dev eth0"
		outside="$outside
route replace $address dev $link"
	done
	echo "$inside" | ip -batch - && echo "$outside" | nsenter --net=$host ip -batch -
}

serve() {
	timeout 120 systemd-socket-activate --listen "$1" --accept --inetd /bin/sh -c 'head -c 4096 /dev/zero' </dev/null >/dev/null 2>&1 &
	listener=$! tries=250
	until [ -n "$(ss -Hltn)" ]; do
		[ $((tries -= 1)) -gt 0 ] || { echo "the listener does not start" >&2 && return 1; }
		sleep 0.02
	done
}

borrow() {
	# shellcheck disable=SC2013 # numbers
	for process in $(grep -lsx coredns /proc/[0-9]*/comm | cut -d/ -f3); do
		pod=/proc/$process/ns/net
		[ -z "$(nsenter --net="$pod" ip -o address show to "$setting")" ] || return 0
	done
	echo "no CoreDNS runs at $setting" >&2
	return 1
}

case $site in
new) join ;;
serve) join && serve "$3" ;;
borrow) borrow ;;
host) pod=$host ;;
esac || exit
resolver=$(sed -n '1s/^nameserver //p' /etc/slipway/resolv.conf)
# shellcheck disable=SC2086 # a list
echo ready "${resolver:--}" $addresses

# A POSIX shell cannot open a connection; bash can. With these flags it reads no start-up file.
# shellcheck disable=SC2016 # for bash to expand
try() {
	case $2 in host) from=$host ;; *) from=$pod ;; esac
	case $3 in
	connect) program='exec 3<>"/dev/tcp/$0/$1"' ;;
	fetch) program='exec 3<>"/dev/tcp/$0/$1" && [ "$(wc -c <&3)" = 4096 ]' ;;
	ask) program='exec 3<>"/dev/udp/$0/$1" && printf %s "$2" | base64 -d >&3 && dd bs=12 count=1 status=none <&3 | base64' ;;
	esac
	heard=$(nsenter --net="$from" timeout "$6" bash --norc -p -o pipefail -c "$program" "$4" "$5" "$7" 2>&1)
	case $? in
	0) echo "$1 ok $heard" ;;
	124) echo "$1 failed no answer" ;;
	*) echo "$1 failed ${heard##*: }" ;;
	esac
}
tries=''
while read -r id origin kind address port seconds data; do
	if [ -n "$id" ]; then
		try "$id" "$origin" "$kind" "$address" "$port" "$seconds" "$data" </dev/null &
		tries="$tries $!"
	else
		# shellcheck disable=SC2086
		[ -z "$tries" ] || wait $tries
		tries=''
		echo "done"
	fi
done
