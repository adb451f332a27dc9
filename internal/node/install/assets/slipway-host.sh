#!/bin/sh
# Restores the settings that a reboot or a network restart loses, from the files in
# /etc/slipway/host. `slipway-host check` only names those that do not hold. What it changes on
# the host's own side is noted first, for reset to undo.
# shellcheck disable=SC2317,SC2329 # functions are called through restore
set -uf
PATH=/opt/slipway/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
settings=/etc/slipway/host
undo=/etc/slipway/undo
mode=${1:?usage: slipway-host apply|check}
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

# note FILE KEY VALUE keeps the first value that KEY had.
note() {
	mkdir -p $undo
	cut -d' ' -f1 "$undo/$1" 2>/dev/null | grep -qxF "$2" || printf '%s %s\n' "$2" "$3" >>"$undo/$1"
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
	# The kernel parts the words of a value with tabs.
	# shellcheck disable=SC2046
	set -- $(cat "/proc/sys/$key")
	current=$*
	case $value in
	"$current") ;;
	# kubelet sets these itself.
	-) [ "$mode" = check ] || note sysctls "$key" "$current" ;;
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

# The link's alias shows which settings it was made from, and its peers follow in place.
link_stamp=$(cksum <$settings/tunnel | cut -d' ' -f1)
write_tunnel() {
	ip link delete "$tunnel" 2>/dev/null
	[ ! -s "$settings"/tunnel ] || { ip -batch "$settings"/tunnel && ip link set "$tunnel" alias "$link_stamp"; }
}
if [ -s $settings/tunnel ]; then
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
# An empty chain named after the rules shows which ones are loaded.
stamp=loaded_$(echo "$rules" | cksum | cut -d' ' -f1)
write_rules() {
	[ -e "$undo"/tables ] || { mkdir -p "$undo" && nft list tables >"$undo"/tables; }
	printf '%s\nadd chain inet slipway %s\n' "$rules" "$stamp" | nft -f -
}
nft list chain inet slipway "$stamp" >/dev/null 2>&1 || restore "packet rules" write_rules

exit $status
