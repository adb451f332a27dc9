#!/bin/sh
# Usage: namespace-hosts.sh BITS ADDRESS...
#
# Starts an SSH host at each address, of a subnet with that prefix length, behind the lab host that it runs in. Each has
# its own sshd, network, processes, name and machine-id. They share the files and systemd, which a dry run only reads.
set -eu
# Neighbours are fixed, because the kernel's table for those that it learns is one for the whole machine, and too small.
export bits="$1" gateway=169.254.1.1 mac=02:00:00:00:00:01
shift

echo 1 >/proc/sys/net/ipv4/ip_forward
# The network namespaces have no names, since each would be a mount that every later host has to read past.
cat >/run/namespace-host <<'END'
ip -batch - <<EOF
link add eth0 address $mac type veth peer name $name address $mac netns 1
link set lo up
link set eth0 up
address add $address/$bits dev eth0 noprefixroute
neighbour add $gateway lladdr $mac dev eth0 nud permanent
route add default via $gateway dev eth0 onlink
EOF
nsenter --net=/proc/1/ns/net ip -batch - <<EOF
link set $name up
route add $address dev $name
neighbour add $address lladdr $mac dev $name nud permanent
EOF
hostname "$name"
tr -d - </proc/sys/kernel/random/uuid >"/run/$name.id"
mount --bind "/run/$name.id" /etc/machine-id
# systemctl reaches a systemd that is not among its own processes only through D-Bus.
setsid --fork unshare --pid --fork --mount-proc /usr/sbin/sshd -D -o PidFile="/run/$name.pid" -o SetEnv=SYSTEMCTL_FORCE_BUS=1 >/dev/null 2>&1
END

n=0
for address; do
	n=$((n + 1))
	name=many-$n address=$address unshare --net --uts --mount sh -eu /run/namespace-host </dev/null
done

# sshd writes this file once it listens.
for n in $(seq $#); do
	until [ -s "/run/many-$n.pid" ]; do sleep 0.1; done
done
