#!/bin/sh
# Leaves a pod of this node frozen on cgroup v1, as a runc does that is killed while it starts one.
# The freezer stays mounted, as on a real host. Cgroup v2 lets a frozen process be killed.
set -eu
freezer=/sys/fs/cgroup/freezer
[ -d $freezer ] || exit 0
process=$(pgrep -o -x pause)
pod=$freezer$(sed -n 's/.*:memory://p' "/proc/$process/cgroup")
mount -t cgroup -o freezer none $freezer
mkdir -p "$pod"
echo "$process" >"$pod/cgroup.procs"
echo FROZEN >"$pod/freezer.state"
