#!/bin/sh
# Prints what Slipway needs to know about a node, one "key value" a line, and changes nothing.
# Each argument is KIND:SUBJECT, and asks about one thing.
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
newline='
'
tab='	'
# Lists have one entry a line.
IFS=$newline
set -f

# Starting programs is most of this script's cost, so the shell does what it can itself.
# shellcheck disable=SC2048,SC2086 # the lines of a text
say() { [ -z "$2" ] || printf "$1 %s\\n" $2; }

echo "time $(date +%s)"
system=$(uname -nrm)
echo "machine ${system##* }"
system=${system% *}
echo "hostname ${system% *}"
release=${system##* }
echo "kernel $release"
[ -d /run/systemd/system ] && echo "systemd"
[ -e /run/systemd/container ] && echo "shared-kernel"
[ -e /run/firewalld ] && systemctl -q is-active firewalld.service && echo "firewall firewalld $(firewall-cmd --version)"
command -v ufw >/dev/null && grep -qs '^ENABLED=yes' /etc/ufw/ufw.conf && echo "firewall ufw"

cpus=0
# shellcheck disable=SC2013 # by lines
for line in $(grep -hs -e '^processor' -e '^MemTotal:' -e '^CapBnd:' /proc/cpuinfo /proc/meminfo /proc/self/status); do
	case $line in
	processor*) cpus=$((cpus + 1)) ;;
	MemTotal:*) line=${line% kB} && echo "memory-kib ${line##* }" ;;
	CapBnd:*) echo "capabilities ${line##*"$tab"}" ;;
	esac
done
echo "cpus $cpus"

cgroups=/sys/fs/cgroup
if [ -e $cgroups/cgroup.controllers ]; then
	echo "cgroup 2"
	limits=$cgroups/cgroup.controllers$newline$cgroups/cpu.max$newline$cgroups/memory.max
else
	echo "cgroup 1"
	limits=/proc/self/cgroup$newline$cgroups/cpu/cpu.cfs_quota_us$newline$cgroups/cpu/cpu.cfs_period_us$newline$cgroups/memory/memory.limit_in_bytes
fi
quota=''
# The shell's own read gets only the first byte of a number in /proc/sys.
# shellcheck disable=SC2013,SC2086 # by lines
for line in $(grep -Hs . /etc/machine-id /proc/swaps /proc/sys/fs/inotify/max_user_instances /proc/sys/fs/inotify/max_user_watches $limits); do
	file=${line%%:*} value=${line#*:}
	case ${file##*/} in
	machine-id) echo "machine-id $value" ;;
	swaps) case $value in Filename*) ;; *) echo "swap" ;; esac ;;
	max_user_*) echo "inotify-${file##*_} $value" ;;
	cgroup.controllers) echo "controllers $value" ;;
	cgroup) value=${value#*:} && echo "controllers ${value%%:*}" ;;
	cpu.max) echo "cpu-limit $value" ;;
	cpu.cfs_quota_us) quota=$value ;;
	cpu.cfs_period_us) echo "cpu-limit $quota $value" ;;
	memory.*) echo "memory-limit $value" ;;
	esac
done

ip -o address show scope global 2>/dev/null | while IFS=' ' read -r _ link _ prefix flags; do
	case " $flags" in
	*' deprecated '*) echo "deprecated $prefix" ;;
	*' temporary '*) ;;
	*)
		read -r mtu <"/sys/class/net/$link/mtu"
		echo "address $prefix $mtu $link"
		;;
	esac
done
# Protocol 171 marks Slipway's own routes.
say route "$({ ip -o -4 route show; ip -o -6 route show; } 2>/dev/null | grep -v ' proto 171')"
say socket "$(ss -Hltunp 2>/dev/null)"
# Every unit inherits systemd's own variables.
proxies=''
for line in $({ systemctl show-environment; cat /etc/environment; env; } 2>/dev/null | grep -iE '^(export )?(https?|no)_proxy='); do
	proxies=$proxies$newline${line#export }
done
say proxy "$proxies"
if [ -x /usr/sbin/nft ]; then
	banner=$(/usr/sbin/nft --version 2>/dev/null)
	case $banner in 'nftables v'*) banner=${banner#*v} && echo "nft ${banner%%[!0-9.]*}" ;; esac
fi

options=$({ gzip -dc /proc/config.gz || cat "/boot/config-$release"; } 2>/dev/null | grep -e '=y$' -e '^# CONFIG_NFT_.* is not set$' -e '^# CONFIG_NETFILTER_.*QUEUE is not set$')
for line in $options; do
	case $line in '#'*) line=${line#* } && echo "unset-option ${line%% *}" ;; esac
done

# A built-in module leaves no trace in /sys/module unless it has parameters. $2 is its option.
has_module() {
	[ ! -d "/sys/module/$1" ] || return 0
	case $newline$options$newline in *"${newline}CONFIG_$2=y$newline"*) return 0 ;; esac
	# Hardening guides turn a module off by giving it a command that does nothing.
	! { command -v modprobe >/dev/null && modprobe -nv "$1" | grep -qE '^install [^ ]*(true|false) *$'; } || return 1
	[ -d "/lib/modules/$release" ] &&
		{ modprobe -qn "$1" || grep -qE "/$(echo "$1" | sed 's/[-_]/[-_]/g')\.ko" "/lib/modules/$release/modules.builtin"; }
} 2>/dev/null

# Sets existing to the path $1, or to the nearest folder above it that exists.
find_existing() {
	existing=$1
	while [ ! -e "$existing" ]; do
		existing=${existing%/*}
		existing=${existing:-/}
	done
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
	find_existing "$1"
	mounts=$(findmnt -no OPTIONS -T "$existing" 2>/dev/null)
	# Of several mounts on one folder, the last counts.
	case ,${mounts##*"$newline"}, in *,noexec,*) ;; *) return 1 ;; esac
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
	say "$key" "$lines"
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

files='' trees='' tops='' wholes='' disks='' units='' names='' patterns='' images='' drift='' policy='' brief=''
for question; do
	subject=${question#*:}
	case $question in
	file:*) [ -e "$subject" ] || [ -L "$subject" ] && files=$files$newline$subject ;;
	tree:*) [ -d "$subject" ] && trees=$trees$newline$subject ;;
	read:*) content "$subject" ;;
	match:*) [ -e /etc/slipway/inventory.json ] || patterns=$patterns$newline$subject ;;
	write:*) restrictions "$subject" ;;
	execute:*) forbids_programs "$subject" && echo "restriction noexec $subject" ;;
	unit:*) units=$units$newline$subject ;;
	name:*) names=$names$newline$subject ;;
	program:*) command -v "$subject" >/dev/null && echo "program $subject" ;;
	module:*) has_module "${subject%=*}" "${subject#*=}" && echo "module ${subject%=*}" ;;
	disk:*) disks=$disks$newline$subject ;;
	sysctl:*) [ -w "/proc/sys/$subject" ] && echo "sysctl $subject" ;;
	docker-images:) listing docker-image /usr/local/bin/docker --host unix:///run/docker.sock images --no-trunc --format '{{.Repository}}:{{.Tag}} {{.ID}}' ;;
	nvidia:) echo "nvidia $(nvidia_traits | tr '\n' ' ')" ;;
	top:*) tops=$tops$newline$subject ;;
	all:*) wholes=$wholes$newline$subject ;;
	images:) images=1 ;;
	drift:) drift=1 ;;
	policy:) policy=1 ;;
	brief:) [ ! -e /etc/kubernetes/kubelet.conf ] || brief=1 ;;
	esac
done
[ -z "$brief" ] || { echo "brief" && images='' drift=''; }

# shellcheck disable=SC2086 # lists
{
	[ -z "$trees" ] || files=$files$newline$(find -H $trees)
	if [ ! -e /etc/slipway/inventory.json ]; then
		[ -z "$tops" ] || say entry "$(find -H $tops -maxdepth 1 2>/dev/null)"
		# The volumes that an earlier cluster has left may hold any number of files.
		[ -z "$wholes" ] || say entry "$(find -H $wholes -path '/var/lib/slipway/volumes/*' -prune -o -print 2>/dev/null)"
	fi
}

places=''
for disk in $disks; do find_existing "$disk" && places=$places$newline$existing; done
# shellcheck disable=SC2086 # a list
[ -z "$places" ] || spaces=$(stat -f -c '%S %b %a %n' $places)
for disk in $disks; do
	find_existing "$disk"
	for line in $spaces; do
		[ "${line#* * * }" != "$existing" ] || echo "disk ${line%"$existing"}$disk"
	done
done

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
known=$newline
[ -z "$files" ] || [ ! -f $checksums ] || while read -r line; do known=$known$line$newline; done <$checksums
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
	say checksum "$known"
	[ -z "$unknown" ] || say checksum "$(sha256sum $unknown)"
	[ -z "$units" ] || systemctl show -p Id,ActiveState,UnitFileState $units 2>/dev/null | sed 's/^/unit /'
}

if [ -n "$images" ] && [ -S /run/containerd/containerd.sock ] && [ -x /usr/local/bin/ctr ]; then
	listing image /usr/local/bin/ctr -n k8s.io images ls
fi
for keeper in /opt/slipway/bin/slipway-host /opt/slipway/bin/slipway-firewall; do
	[ -n "$drift" ] && [ -x $keeper ] && say drift "$($keeper check 2>/dev/null)"
done
[ -n "$policy$drift" ] && [ -x /opt/slipway/bin/slipway-policy ] && /opt/slipway/bin/slipway-policy check 2>/dev/null
echo "end"
