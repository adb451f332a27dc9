#!/bin/sh
# Restores the settings that a reboot or a network restart loses, from the files in
# /etc/slipway/host. `slipway-host check` only names those that do not hold, and `routes` ends
# once the other nodes can be reached. What it changes on the host's own side is noted first, for reset to undo.
# shellcheck disable=SC2317,SC2329 # functions are called through restore
set -uf
PATH=/opt/slipway/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
settings=/etc/slipway/host
undo=/etc/slipway/undo
mode=${1:?usage: slipway-host apply|check|routes}
# Marks our routes, so that they can be told from everyone else's.
protocol=171
tunnel=slipway0
status=0

[ -d $settings ] || exit 0

# restore WHAT COMMAND...: the setting WHAT does not hold, and COMMAND makes it so.
restore() {
	what=$1
	shift
	if [ "$mode" = check ]; then
		echo "$what"
	elif "$@"; then
		echo "restored $what"
	else
		echo "could not restore $what" >&2
		status=1
	fi
}

# noted FILE KEY
noted() {
	[ -e "$undo/$1" ] && while read -r earlier _; do
		[ "$earlier" != "$2" ] || return 0
	done <"$undo/$1"
	return 1
}

# note FILE KEY VALUE keeps the first value that KEY had.
note() {
	[ -d $undo ] || mkdir -p $undo
	noted "$1" "$2" || printf '%s %s\n' "$2" "$3" >>"$undo/$1"
}

while read -r module; do
	! modprobe -qn --first-time "$module" 2>/dev/null || restore "module $module" modprobe "$module"
done <$settings/modules

# fstab stays as it is: this runs after it at boot, and before kubelet.
stop_swap() { note swap on "" && swapoff -a; }
[ ! -s $settings/swap ] || [ "$(wc -l </proc/swaps)" -le 1 ] || restore "swap off" stop_swap

write_hosts() {
	target=$(readlink -f /etc/hosts)
	# Ours come first, because the first entry for a name wins.
	{ cp -a "$target" "$target.slipway-new" &&
		{ cat "$settings/hosts" && sed '/ # slipway$/d' "$target"; } >"$target.slipway-new"; } || return
	# In a container the file is a mount point, and can only be written in place.
	mv -f "$target.slipway-new" "$target" 2>/dev/null ||
		{ cat "$target.slipway-new" >"$target" && rm "$target.slipway-new"; }
}
[ "$(grep ' # slipway$' /etc/hosts)" = "$(cat $settings/hosts)" ] || restore "names in /etc/hosts" write_hosts

write_sysctl() { note sysctls "$1" "$current" && printf '%s\n' "$2" >"/proc/sys/$1"; }
while read -r key value; do
	# kubelet sets these itself, so they are only noted.
	[ "$value" != - ] || { [ "$mode" != check ] && ! noted sysctls "$key"; } || continue
	# The kernel parts the words of a value with tabs.
	# shellcheck disable=SC2046
	set -- $(cat "/proc/sys/$key")
	current=$*
	case $value in
	"$current") ;;
	-) note sysctls "$key" "$current" ;;
	# Forwarding makes the kernel ignore router advertisements, unless this is 2.
	keep-advertisements) [ "$current" != 1 ] || restore "sysctl $key" write_sysctl "$key" 2 ;;
	# A node works without this one, so a kernel that lacks it is no failure.
	on-if-present) [ "$current" != 0 ] || restore "sysctl $key" write_sysctl "$key" 1 ;;
	# A limit that the host has set higher stays.
	at-least-*) [ "${current:-0}" -ge "${value##*-}" ] || restore "sysctl $key" write_sysctl "$key" "${value##*-}" ;;
	*) restore "sysctl $key" write_sysctl "$key" "$value" ;;
	esac
done <$settings/sysctls

while read -r address; do
	# With no preferred lifetime, it is never chosen as the source of other traffic.
	[ -n "$(ip -o address show dev lo to "$address")" ] ||
		restore "address $address" ip address replace "$address" dev lo scope host preferred_lft 0
done <$settings/addresses

write_tunnel() {
	ip link delete "$tunnel" 2>/dev/null
	[ ! -s "$settings"/tunnel ] || { ip -batch "$settings"/tunnel && ip link set "$tunnel" alias "$link_stamp"; }
}
if [ -s $settings/tunnel ]; then
	# The link's alias shows which settings it was made from, and its peers follow in place.
	link_stamp=$(cksum <$settings/tunnel)
	link_stamp=${link_stamp% *}
	case $(ip -o link show $tunnel 2>/dev/null) in
	*[\<,]UP[,\>]*"alias $link_stamp") ;;
	*) restore "link $tunnel" write_tunnel ;;
	esac
	peers() {
		{ bridge fdb show dev $tunnel && echo && ip neigh show dev $tunnel nud permanent; } 2>/dev/null |
			awk '$2 == "dst" { node[$1] = $3 } $2 == "lladdr" { print $1, $3, node[$3] }'
	}
	write_peers() {
		peers | grep -vxFf "$settings"/peers | awk -v link="$tunnel" '{ print "neigh delete", $1, "dev", link }' | ip -force -batch -
		awk -v link="$tunnel" '{ print "fdb replace", $2, "dev", link, "dst", $3 }' "$settings"/peers | bridge -batch - &&
			awk -v link="$tunnel" '{ print "neigh replace", $1, "lladdr", $2, "dev", link, "nud permanent" }' "$settings"/peers | ip -batch -
	}
	[ "$(peers | sort)" = "$(sort $settings/peers)" ] || restore "peers of $tunnel" write_peers
elif [ -e /sys/class/net/$tunnel ]; then
	restore "link $tunnel" write_tunnel
fi

stop_offload() { note offload "$1" "" && ethtool -K "$1" tx off >/dev/null; }
while read -r link; do
	! ethtool -k "$link" 2>/dev/null | grep -q '^tx-checksumming: on' || restore "checksum offload off on $link" stop_offload "$link"
done <$settings/offload

current_routes() {
	{ ip -4 route show proto $protocol && ip -6 route show proto $protocol; } 2>/dev/null |
		awk '$2 == "via" { print $1, $2, $3, $4, $5 } $2 == "dev" { print $1, $2, $3 }'
}
write_routes() {
	{
		current_routes | grep -vxFf "$settings"/routes | sed "s/.*/route delete & proto $protocol/"
		sed -e "s/.*/route replace & proto $protocol/" -e "/ via .* dev $tunnel /s/\$/ onlink/" "$settings"/routes
	} | ip -force -batch -
}
[ "$(current_routes | sort)" = "$(sort $settings/routes)" ] || restore "routes" write_routes

# Docker's resolver answers on port 53 but listens on another, which changes with each start.
stub_port() {
	ss -Hln "$1" src "$2" | awk '{ sub(/.*:/, "", $4); port = $4 } port == 53 { exit } END { print port ? port : 53 }'
}
rules=$(
	if read -r stub <$settings/dns-stub; then
		echo "define stub_udp = $(stub_port -u "$stub")"
		echo "define stub_tcp = $(stub_port -t "$stub")"
	fi
	cat $settings/rules.nft
)
# A chain named after the rules shows which ones are loaded.
stamp=loaded_$(echo "$rules" | cksum)
stamp=${stamp% *}
write_rules() {
	[ -e "$undo"/tables ] || { mkdir -p "$undo" && nft list tables >"$undo"/tables; }
	printf '%s\nadd chain inet slipway %s\nadd rule inet slipway %s return\n' "$rules" "$stamp" "$stamp" | nft -f -
}
case $(nft list chain inet slipway "$stamp" 2>/dev/null) in *return*) ;; *) restore "packet rules" write_rules ;; esac
[ "$mode" != routes ] || exit $status
[ "$mode" = check ] || slipway-policy apply || status=1

# No other table can overrule a chain that drops by default, as Docker leaves FORWARD. Ours go last in
# it, so the user's own rules still come first. ufw's policy is the user's choice, and has its own setting.
{ [ -e /etc/ufw/ufw.conf ] && grep -qs '^ENABLED=yes' /etc/ufw/ufw.conf; } || while read -r family match; do
	command -v "${family}tables-nft" >/dev/null || command -v "${family}tables" >/dev/null || continue
	tools=${family}tables-nft
	# To ask for a legacy table would create it.
	! grep -qsx filter "/proc/net/${family}_tables_names" || tools="$tools ${family}tables-legacy"
	command -v "${family}tables-nft" >/dev/null || tools=${family}tables
	for tool in $tools; do
		$tool -w 5 -S FORWARD 2>/dev/null | grep -qx -- '-P FORWARD DROP' || continue
		# shellcheck disable=SC2086 # a list of words
		set -- FORWARD $match -m comment --comment slipway-pods -j ACCEPT
		$tool -w 5 -C "$@" 2>/dev/null || restore "the rule $match in $tool's FORWARD chain" "$tool" -w 5 -A "$@"
	done
done <$settings/forwarded

# kube-proxy writes only what has changed, and so may not miss its rules for an hour. kubelet starts it again.
find_proxy() {
	listening=$(ss -Hltnp sport = ":$port" | grep -m 1 '"kube-proxy"') || return
	process=$(echo "$listening" | sed 's/.*pid=\([0-9]*\).*/\1/')
	address=$(echo "$listening" | awk '{ sub(/:[0-9]*$/, "", $4); gsub(/[][]/, "", $4); print $4 == "*" ? "127.0.0.1" : $4 }')
}
proxy_lacks_rules() {
	if [ "$proxy_mode" = nftables ]; then
		# A status above 1 is a crash, which tells nothing.
		listed=$(nft --terse list chain "$family" kube-proxy nat-prerouting 2>/dev/null) || [ $? = 1 ] || return
	else
		listed=$(nsenter --target "$process" --mount "${family}tables" -w 5 -t nat -S PREROUTING 2>/dev/null) || return
	fi
	case $listed in *'jump services'* | *KUBE-SERVICES*) return 1 ;; esac
}
proxy_has_written() {
	case $family in ip) label=IPv4 ;; *) label=IPv6 ;; esac
	# shellcheck disable=SC2016 # for bash to expand
	timeout 5 bash --norc -p -c 'exec 3<>"/dev/tcp/$0/$1" && printf "GET /metrics HTTP/1.0\r\n\r\n" >&3 && cat <&3' "$address" "$port" 2>/dev/null |
		grep -qE "^kubeproxy_sync_proxy_rules_last_timestamp_seconds(\{ip_family=\"$label\"\})? [1-9]"
}
while read -r family proxy_mode port; do
	# nftables can be asked without the search for kube-proxy, which is slow.
	[ "$proxy_mode" != nftables ] || proxy_lacks_rules || continue
	# It is asked again, since it may have written its first rules meanwhile.
	if find_proxy && proxy_lacks_rules && proxy_has_written && proxy_lacks_rules; then
		restore "kube-proxy's packet rules" kill "$process"
		break
	fi
done <$settings/kube-proxy

# portmap writes a pod's rules only when the pod starts. The runtime keeps what it told the plugins then.
portmap() {
	{
		printf '{"cniVersion":"1.0.0","name":"slipway","type":"portmap","backend":"%s",' "$backend"
		printf %s "$call" | sed -e 's/^{//' -e 's/"capabilityArgs":{/"runtimeConfig":{/' -e 's/\(.*\)"result":{/\1"prevResult":{/'
	} | CNI_COMMAND=$1 CNI_CONTAINERID=$pod CNI_NETNS=/run/netns/unused CNI_IFNAME=eth0 CNI_PATH=/opt/cni/bin /opt/cni/bin/portmap >/dev/null
}
write_host_ports() {
	failed=0
	for file in $unmapped; do
		pod=${file##*/slipway-} pod=${pod%-eth0}
		call=$(cat "$file" 2>/dev/null) || continue
		portmap ADD || failed=1
		# The rules of a pod that has ended meanwhile would hold its ports for ever.
		{ sleep 1 && [ ! -e "$file" ] && portmap DEL; } &
	done
	wait
	return "$failed"
}
if read -r backend <$settings/portmap; then
	mapped='' unmapped=''
	calls=$(grep -rls --include 'slipway-*-eth0' '"portMappings":\[{' /var/lib/cni)
	for file in $calls; do
		pod=${file##*/slipway-} pod=${pod%-eth0}
		# A lease tells a pod that runs from one that a reboot has ended.
		grep -rqs "^$pod" /run/cni-ipam || continue
		[ -n "$mapped" ] || case $backend in
		nftables) mapped=$(nft list table ip cni_hostport 2>&1; nft list table ip6 cni_hostport 2>&1) ;;
		*) mapped=$(iptables -w 5 -t nat -S 2>&1; ip6tables -w 5 -t nat -S 2>&1) ;;
		esac
		case $mapped in *"$pod"*) ;; *) unmapped="$unmapped $file" ;; esac
	done
	[ -z "$unmapped" ] || restore "the pods' host ports" write_host_ports
	# Nothing would ever remove the rules from before a change to iptables.
	for family in ip ip6; do
		[ "$backend" = nftables ] || ! nft list table $family cni_hostport >/dev/null 2>&1 ||
			restore "host ports in iptables alone" nft delete table $family cni_hostport
	done
fi

exit $status
