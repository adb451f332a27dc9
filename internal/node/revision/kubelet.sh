#!/bin/sh
# Prints the node's time, and for how many seconds the kubelet that runs now has done so.
set -eu
pid=$(systemctl show --value -p MainPID kubelet.service)
# Linux counts a process's start in hundredths of a second from boot.
awk -v now="$(date +%s.%N)" 'NR == 1 { up = $1 } NR == 2 { print now, up - $22 / 100 }' /proc/uptime "/proc/$pid/stat"
