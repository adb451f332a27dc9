#!/bin/sh
# Describes this host, a line for each thing. stdin is an archive of nft and its libraries.
set -eu
tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT
tar -C "$tools" -x

find / /var -xdev \( -path /var/log -o -path /var/tmp \) -prune -o -printf 'file %y %m %p\n'
find /etc /usr/local /opt /root -type f -exec sha256sum {} +
find /run -maxdepth 1 \( -name '*slipway*' -o -name 'containerd*' -o -name '*cni*' -o -name 'kube*' -o -name netns -o -name nri \)
systemctl list-unit-files --no-legend | awk '{ print "unit", $1, $2 }'
systemctl list-units --no-legend --plain --type service,timer,slice --state running,waiting,failed | awk '{ print "active", $1 }'
pgrep -l 'kube|containerd|etcd|ld-linux|haproxy|keepalived|pause|coredns' || true
awk '{ print "mount", $5 }' /proc/self/mountinfo
ip -o link | awk '{ sub(/[@:].*/, "", $2); print "link", $2 }'
ip -o address | awk '$4 !~ /^fe80/ { print "address", $2, $4 }'
ip route show table all | grep -v fe80
grep . /proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv4/conf/all/route_localnet /proc/sys/net/ipv6/conf/all/forwarding
# The rules of the engine's resolver have ports that change.
set -- "$tools"/lib/ld-*
"$1" --library-path "$tools/lib" "$tools/bin/nft" --stateless list ruleset 2>/dev/null | grep -v '127\.0\.0\.11'
