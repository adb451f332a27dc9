#!/bin/sh
# Restores the settings that a reboot or a network restart loses, from the files in
# /etc/slipway/host. `slipway-host check` only names those that do not hold.
set -u
PATH=/opt/slipway/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
settings=/etc/slipway/host
mode=${1:?usage: slipway-host apply|check}
# Marks our routes, so that they can be told from everyone else's.
protocol=171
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

write_hosts() {
	target=$(readlink -f /etc/hosts)
	# Ours come first, because the first entry for a name wins.
	{ cp -p "$target" "$target.slipway-new" &&
		{ cat $settings/hosts && sed '/ # slipway$/d' "$target"; } >"$target.slipway-new"; } || return
	# In a container the file is a mount point, and can only be written in place.
	mv -f "$target.slipway-new" "$target" 2>/dev/null ||
		{ cat "$target.slipway-new" >"$target" && rm "$target.slipway-new"; }
}
[ "$(grep ' # slipway$' /etc/hosts)" = "$(cat $settings/hosts)" ] || restore "names in /etc/hosts" write_hosts

write_sysctl() { echo "$2" >"/proc/sys/$1"; }
while read -r key value; do
	read -r current <"/proc/sys/$key"
	[ "$current" = "$value" ] || restore "sysctl $key" write_sysctl "$key" "$value"
done <$settings/sysctls

while read -r address; do
	[ -n "$(ip -o address show dev lo to "$address")" ] ||
		restore "address $address" ip address replace "$address" dev lo scope host
done <$settings/addresses

current_routes() {
	{ ip -4 route show proto $protocol && ip -6 route show proto $protocol; } | cut -d' ' -f1-5
}
write_routes() {
	{
		current_routes | grep -vxFf $settings/routes | sed 's/^/route delete /'
		sed "s/.*/route replace & proto $protocol/" $settings/routes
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
write_rules() { printf '%s\nadd chain inet slipway %s\n' "$rules" "$stamp" | nft -f -; }
nft list chain inet slipway "$stamp" >/dev/null 2>&1 || restore "packet rules" write_rules

exit $status
