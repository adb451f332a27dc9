#!/bin/sh
# Prints what Slipway needs to know about a node, one "key value" a line, and changes nothing.
# Each argument is KIND:SUBJECT, and asks about one thing.
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
newline='
'
set -f

echo "time $(date +%s)"
echo "machine-id $(cat /etc/machine-id 2>/dev/null)"
echo "hostname $(uname -n)"
echo "machine $(uname -m)"
release=$(uname -r)
echo "kernel $release"
echo "cpus $(grep -c '^processor' /proc/cpuinfo)"
sed -n 's/^MemTotal: *\([0-9]*\).*/memory-kib \1/p' /proc/meminfo
sed -n 's/^CapBnd:[[:space:]]*/capabilities /p' /proc/self/status
[ -d /run/systemd/system ] && echo "systemd"
[ -e /run/systemd/container ] && echo "shared-kernel"
[ "$(wc -l </proc/swaps)" -gt 1 ] 2>/dev/null && echo "swap"
[ -e /run/firewalld ] && systemctl -q is-active firewalld.service && echo "firewall firewalld $(firewall-cmd --version)"
grep -qs '^ENABLED=yes' /etc/ufw/ufw.conf && command -v ufw >/dev/null && echo "firewall ufw"

if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
	echo "cgroup 2"
	echo "controllers $(cat /sys/fs/cgroup/cgroup.controllers)"
	echo "cpu-limit $(cat /sys/fs/cgroup/cpu.max 2>/dev/null)"
	echo "memory-limit $(cat /sys/fs/cgroup/memory.max 2>/dev/null)"
else
	echo "cgroup 1"
	echo "controllers $(cut -d: -f2 /proc/self/cgroup | tr ',\n' '  ')"
	echo "cpu-limit $(cat /sys/fs/cgroup/cpu/cpu.cfs_quota_us /sys/fs/cgroup/cpu/cpu.cfs_period_us 2>/dev/null | tr '\n' ' ')"
	echo "memory-limit $(cat /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null)"
fi

ip -o address show scope global 2>/dev/null | grep -vE ' (temporary|deprecated) ' | while read -r _ link _ prefix _; do
	read -r mtu <"/sys/class/net/$link/mtu"
	echo "address $prefix $mtu $link"
done
ip -o address show scope global 2>/dev/null | awk '/ deprecated / { print "deprecated", $4 }'
# Protocol 171 marks Slipway's own routes.
{ ip -o -4 route show; ip -o -6 route show; } 2>/dev/null | grep -v ' proto 171' | sed 's/^/route /'
ss -Hltunp 2>/dev/null | awk '{ split($0, quoted, "\""); print "socket", $1, $5, quoted[2] }'
echo "inotify-instances $(cat /proc/sys/fs/inotify/max_user_instances 2>/dev/null)"
echo "inotify-watches $(cat /proc/sys/fs/inotify/max_user_watches 2>/dev/null)"
# Every unit inherits systemd's own variables.
proxies=$({ systemctl show-environment; cat /etc/environment; env; } 2>/dev/null | sed 's/^export //' | grep -iE '^(https?|no)_proxy=')
[ -z "$proxies" ] || printf '%s\n' "$proxies" | sed 's/^/proxy /'
/usr/sbin/nft --version 2>/dev/null | sed -n 's/^nftables v\([0-9.]*\).*/nft \1/p'

options=$({ gzip -dc /proc/config.gz || cat "/boot/config-$release"; } 2>/dev/null | grep -e '=y$' -e '^# CONFIG_NFT_.* is not set$' -e '^# CONFIG_NETFILTER_.*QUEUE is not set$')
printf '%s\n' "$options" | awk '$1 == "#" { print "unset-option " $2 }'

# A built-in module leaves no trace in /sys/module unless it has parameters. $2 is its option.
has_module() {
	[ ! -d "/sys/module/$1" ] || return 0
	case $newline$options$newline in *"${newline}CONFIG_$2=y$newline"*) return 0 ;; esac
	# Hardening guides turn a module off by giving it a command that does nothing.
	! modprobe -nv "$1" | grep -qE '^install [^ ]*(true|false) *$' || return 1
	[ -d "/lib/modules/$release" ] &&
		{ modprobe -qn "$1" || grep -qE "/$(echo "$1" | sed 's/[-_]/[-_]/g')\.ko" "/lib/modules/$release/modules.builtin"; }
} 2>/dev/null

free_space() {
	existing=$1
	while [ ! -e "$existing" ]; do existing=$(dirname "$existing"); done
	echo "disk $(stat -f -c '%S %b %a' "$existing") $1"
}

# Tells of the path $1, or of the nearest folder above it that exists, if it forbids anything.
restrictions() {
	existing=$1
	while [ ! -e "$existing" ] && [ ! -L "$existing" ]; do
		existing=${existing%/*}
		existing=${existing:-/}
	done
	if [ ! -e "$existing" ] || { [ "$existing" != "$1" ] && [ ! -d "$existing" ]; }; then
		echo "restriction blocked $1"
		return
	fi
	[ -w "$existing" ] || echo "restriction read-only $1"
}

forbids_programs() {
	existing=$1
	while [ ! -e "$existing" ]; do existing=$(dirname "$existing"); done
	# Of several mounts on one folder, the last counts.
	findmnt -no OPTIONS -T "$existing" 2>/dev/null | tail -n 1 | grep -qw noexec
}

# Prints the paths that match the pattern $1.
matches() {
	set +f
	for match in $1; do
		if [ -e "$match" ] || [ -L "$match" ]; then echo "$match"; fi
	done
	set -f
}

content() { [ -f "$1" ] && echo "content $(base64 -w0 <"$1") $1"; }

# listing KEY COMMAND... prints the command's lines, and says if they are all. A busy program
# that gives no answer in time must not look like one that has nothing.
listing() {
	key=$1
	shift
	lines=$(timeout 10 "$@" 2>/dev/null) || return 0
	[ -z "$lines" ] || printf '%s\n' "$lines" | sed "s/^/$key /"
	echo "listed $key"
}

nvidia_traits() {
	# NVIDIA's vendor number, and the PCI class of display and 3D controllers.
	find /sys/bus/pci/devices -mindepth 1 -maxdepth 1 | while read -r device; do
		case $(cat "$device/vendor"):$(cat "$device/class") in 0x10de:0x03*) echo device ;; esac
	done
	[ -d /sys/module/nvidia ] && echo loaded
	[ -d /sys/module/nouveau ] && echo nouveau
	timeout 60 nvidia-smi -L >/dev/null
	case $? in 0) echo works ;; 124) echo silent ;; esac
	[ -e "/lib/modules/$release/build/Makefile" ] && echo headers
	command -v cc >/dev/null && command -v make >/dev/null && echo compiler
	# Four bytes of attributes come before the variable's value.
	od -An -j4 -tu1 /sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c | grep -q 1 && echo secure-boot
} 2>/dev/null

files='' units='' names='' patterns=''
for question; do
	subject=${question#*:}
	case $question in
	file:*) [ -e "$subject" ] || [ -L "$subject" ] && files=$files$newline$subject ;;
	tree:*) [ -d "$subject" ] && files=$files$newline$(find -H "$subject") ;;
	read:*) content "$subject" ;;
	match:*) [ -e /etc/slipway/inventory.json ] || patterns=$patterns$newline$subject ;;
	write:*) restrictions "$subject" ;;
	execute:*) forbids_programs "$subject" && echo "restriction noexec $subject" ;;
	unit:*) units=$units$newline$subject ;;
	name:*) names=$names$newline$subject ;;
	program:*) command -v "$subject" >/dev/null && echo "program $subject" ;;
	module:*) has_module "${subject%=*}" "${subject#*=}" && echo "module ${subject%=*}" ;;
	disk:*) free_space "$subject" ;;
	sysctl:*) [ -w "/proc/sys/$subject" ] && echo "sysctl $subject" ;;
	docker-images:) listing docker-image /usr/local/bin/docker --host unix:///run/docker.sock images --no-trunc --format '{{.Repository}}:{{.Tag}} {{.ID}}' ;;
	nvidia:) echo "nvidia $(nvidia_traits | tr '\n' ' ')" ;;
	top:*) [ -e /etc/slipway/inventory.json ] || find -H "$subject" -maxdepth 1 2>/dev/null | sed 's/^/entry /' ;;
	# The volumes that an earlier cluster has left may hold any number of files.
	all:*) [ -e /etc/slipway/inventory.json ] || find -H "$subject" -path '/var/lib/slipway/volumes/*' -prune -o -print 2>/dev/null | sed 's/^/entry /' ;;
	esac
done
IFS=$newline

# The names are asked side by side and briefly, since a closed network may leave each unanswered.
if [ -n "$names$proxies" ] && [ ! -e /etc/slipway/inventory.json ]; then
	names=$names$newline$(printf '%s\n' "$proxies" | grep -i '^http' | sed -E 's,^[^=]*=[^[:alnum:]]*([a-z0-9]+://)?(.*@)?,,; s,[^[:alnum:]._-].*,,' | sort -u)
	for name in $names; do
		timeout 2 getent ahosts "$name" 2>/dev/null | NAME=$name awk '$2 == "STREAM" { print "resolved", $1, ENVIRON["NAME"] }' &
	done | cat
fi

for pattern in $patterns; do matches "$pattern"; done | while read -r match; do
	echo "match $match"
	case $match in */systemd/*.d/*.conf) content "$match" ;; esac
done

# Hashing every program on each run would be slow, so a large file that is older than the list
# of checksums written after it is taken at the list's word.
checksums=/opt/slipway/checksums
known=$newline$(cat $checksums 2>/dev/null)$newline
unknown=''
for file in $files; do
	[ -f "$file" ] || continue
	# shellcheck disable=SC3013 # every shell in use has -nt
	case $known in *"  $file$newline"*) [ "$file" -nt $checksums ] || continue ;; esac
	unknown=$unknown$newline$file
done
# shellcheck disable=SC2086 # lists, one entry a line
{
	[ -z "$files" ] || stat -c 'stat %a %s %n' $files
	printf 'checksum %s\n' $known
	[ -z "$unknown" ] || sha256sum $unknown | sed 's/^/checksum /'
	[ -z "$units" ] || systemctl show -p Id,ActiveState,UnitFileState $units 2>/dev/null | sed 's/^/unit /'
}

if [ -S /run/containerd/containerd.sock ] && [ -x /usr/local/bin/ctr ]; then
	listing image /usr/local/bin/ctr -n k8s.io images ls
fi
for keeper in /opt/slipway/bin/slipway-host /opt/slipway/bin/slipway-firewall; do
	[ -x $keeper ] && $keeper check 2>/dev/null | sed 's/^/drift /'
done
[ -x /opt/slipway/bin/slipway-policy ] && /opt/slipway/bin/slipway-policy check 2>/dev/null
echo "end"
