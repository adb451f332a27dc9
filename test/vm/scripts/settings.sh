#!/bin/sh
# Prints the kernel's machine-wide settings as "NAME = VALUE": the sysctls outside
# the network, less those that only count things, and the modules' parameters.
set -eu
counters='fs\.(aio-nr|dentry-state|file-nr|inode-nr|inode-state|quota\..*)|kernel\.(ns_last_pid|pty\.nr|random\.(uuid|entropy_avail))'
# The kernel lowers this by itself when it finds its interrupts slow.
adaptive='kernel\.perf_event_max_sample_rate'
sysctl --all 2>/dev/null | grep -vE "^(net\..*|$counters|$adaptive) = "
sysctl net.netfilter.nf_conntrack_max
grep -sH '' /sys/module/*/parameters/* | sed 's/:/ = /'
