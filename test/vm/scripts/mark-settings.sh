#!/bin/sh
# Gives the settings that kubelet, kube-proxy and systemd like to write values
# that none of them would choose. The guest's own systemd and Docker have already
# written some, so a node that did the same would go unnoticed.
set -eu
modprobe nf_conntrack
echo 16384 >/sys/module/nf_conntrack/parameters/hashsize
sysctl --quiet --write \
	vm.overcommit_memory=0 vm.panic_on_oom=1 kernel.panic=0 kernel.panic_on_oops=0 \
	kernel.keys.root_maxkeys=900001 kernel.keys.root_maxbytes=20000001 \
	fs.file-max=3000001 fs.nr_open=1048577 kernel.pid_max=400001 \
	kernel.core_pattern=core.guest net.netfilter.nf_conntrack_max=60001
