#!/bin/sh
# Prints what Slipway needs to know about a node, one "key value" a line, and changes nothing.
# Each argument asks about one thing: file:PATH, tree:FOLDER, read:PATH, unit:NAME or program:NAME.
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
newline='
'
set -f

echo "hostname $(uname -n)"
echo "machine $(uname -m)"
echo "kernel $(uname -r)"
echo "cpus $(grep -c '^processor' /proc/cpuinfo)"
sed -n 's/^MemTotal: *\([0-9]*\).*/memory-kib \1/p' /proc/meminfo
sed -n 's/^CapBnd:[[:space:]]*/capabilities /p' /proc/self/status
[ -d /run/systemd/system ] && echo "systemd"
[ -e /run/systemd/container ] && echo "shared-kernel"

if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
	echo "cgroup 2"
	echo "cpu-limit $(cat /sys/fs/cgroup/cpu.max 2>/dev/null)"
	echo "memory-limit $(cat /sys/fs/cgroup/memory.max 2>/dev/null)"
else
	echo "cgroup 1"
	echo "cpu-limit $(cat /sys/fs/cgroup/cpu/cpu.cfs_quota_us /sys/fs/cgroup/cpu/cpu.cfs_period_us 2>/dev/null | tr '\n' ' ')"
	echo "memory-limit $(cat /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null)"
fi

ip -o address show scope global 2>/dev/null | while read -r _ link _ prefix _; do
	read -r mtu <"/sys/class/net/$link/mtu"
	echo "address $prefix $mtu $link"
done
env | grep -iE '^(https?|no)_proxy=' | sed 's/^/proxy /'

files='' units=''
for question; do
	subject=${question#*:}
	case $question in
	file:*) [ -e "$subject" ] || [ -L "$subject" ] && files=$files$newline$subject ;;
	tree:*) [ -d "$subject" ] && files=$files$newline$(find "$subject") ;;
	read:*) [ -f "$subject" ] && echo "content $(base64 -w0 <"$subject") $subject" ;;
	unit:*) units=$units$newline$subject ;;
	program:*) command -v "$subject" >/dev/null && echo "program $subject" ;;
	esac
done
IFS=$newline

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
	timeout 10 /usr/local/bin/ctr -n k8s.io images ls 2>/dev/null | sed 's/^/image /'
fi
if [ -x /opt/slipway/bin/slipway-host ]; then
	/opt/slipway/bin/slipway-host check 2>/dev/null | sed 's/^/drift /'
fi
echo "end"
