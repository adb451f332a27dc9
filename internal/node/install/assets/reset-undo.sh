#!/bin/sh
# Takes back what slipway-host, kubelet, kube-proxy and the CNI plugins did to the running system.
set -u
PATH=/opt/slipway/bin:$PATH
undo=/etc/slipway/undo
status=0
must() { "$@" || status=1; }

for namespace in /run/netns/cni-*; do
	[ -e "$namespace" ] || continue
	# No pod has a process by now, so one that is in use is Podman's.
	[ -z "$(ip netns pids "${namespace##*/}")" ] || continue
	# A connection that is still closing keeps a deleted namespace, and so its links, for minutes.
	nsenter --net="$namespace" ip -o link show type veth 2>/dev/null | while read -r _ link _; do
		nsenter --net="$namespace" ip link delete "${link%%[@:]*}"
	done
	must ip netns delete "${namespace##*/}"
done
ip link delete slipway0 2>/dev/null
ip -4 route flush proto 171 2>/dev/null
ip -6 route flush proto 171 2>/dev/null
if [ -f /etc/slipway/host/addresses ]; then
	while read -r address; do ip address delete "$address" dev lo 2>/dev/null; done </etc/slipway/host/addresses
fi

! command -v slipway-policy >/dev/null || slipway-policy remove
if command -v nft >/dev/null; then
	for table in "inet slipway" "ip kube-proxy" "ip6 kube-proxy" "ip cni_hostport" "ip6 cni_hostport"; do
		# shellcheck disable=SC2086 # a family and a name
		nft delete table $table 2>/dev/null
	done
fi
# kubelet keeps a few chains of its own wherever the host has iptables, and portmap and slipway-host may have rules there.
for tool in iptables ip6tables iptables-nft ip6tables-nft iptables-legacy ip6tables-legacy; do
	edits=$($tool-save 2>/dev/null | awk '
		function ours(chain) { return chain ~ /^KUBE-/ || chain in ports || (chain ~ /^CNI-HOSTPORT-/ && !shared) }
		/^\*/ { table = $0; count = shared = 0; split("", ports) }
		{ line[++count] = $0 }
		# Podman and nerdctl publish their ports through the same chains.
		/^-A CNI-HOSTPORT-DNAT / { if (index($0, "name: \\\"slipway\\\"")) ports[$NF]; else shared = 1 }
		/^COMMIT/ {
			rules = flushes = removals = ""
			for (i = 1; i <= count; i++) {
				$0 = line[i]
				target = match($0, / -[jg] [^ ]+/) ? substr($0, RSTART + 4, RLENGTH - 4) : ""
				if (/^:/ && ours(substr($1, 2))) { flushes = flushes "-F " substr($1, 2) "\n"; removals = removals "-X " substr($1, 2) "\n" }
				if (/^-A / && !ours($2) && (ours(target) || / --comment slipway-pods /)) rules = rules "-D" substr($0, 3) "\n"
			}
			if (rules || removals) print table "\n" rules flushes removals "COMMIT"
		}')
	[ -z "$edits" ] || printf '%s\n' "$edits" | $tool-restore --noflush || status=1
done

# That leaves the tables which held them, and which go too if they are new and have no rule.
if [ -f $undo/tables ] && command -v nft >/dev/null; then
	nft list tables | grep -vxFf $undo/tables | grep -E ' (filter|mangle|nat)$' | while read -r _ family name; do
		nft list table "$family" "$name" 2>/dev/null | grep -qvE '^(table |[[:space:]]*(chain |type .* policy accept;|}|$))' ||
			nft delete table "$family" "$name"
	done
fi

# Written in place, since in a container the file is a mount point.
if grep -q ' # slipway$' /etc/hosts; then
	must sed '/ # slipway$/d' /etc/hosts >/etc/slipway/hosts.before-reset
	[ $status -ne 0 ] || must cat /etc/slipway/hosts.before-reset >/etc/hosts
fi

# Last first, because some settings overwrite others.
if [ -s $undo/sysctls ]; then
	while read -r key value; do
		[ ! -w "/proc/sys/$key" ] || printf '%s\n' "$value" >"/proc/sys/$key" || status=1
	done <<-NOTED
		$(tac $undo/sysctls)
	NOTED
fi
if [ -f $undo/offload ]; then
	while read -r link _; do
		[ ! -e "/sys/class/net/$link" ] || must ethtool -K "$link" tx on
	done <$undo/offload
fi
if [ -f $undo/swap ]; then
	swapon -a || echo "not all of the swap in fstab could be turned on again" >&2
	# Swap that is not in fstab, such as zram, has a unit.
	systemctl restart swap.target 2>/dev/null
fi
exit $status
