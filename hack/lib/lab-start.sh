#!/usr/bin/env bash
# lab-start.sh NAME RUN_DIR DATA_DIR GROUP_ID PROGRAMS starts lab-init.sh in new
# namespaces, detached from its caller, and notes the process that holds them.
set -euo pipefail

init=$(realpath "$(dirname "$0")/lab-init.sh")
run=$2 data=$3

umask 022
mkdir -p "$run" "$data"
rm -f "$run/pid" "$run/docker.sock"
cd /

# Whoever waits for one of the caller's pipes to close must not wait for the lab.
for open in "/proc/$$/fd"/*; do
	fd=${open##*/}
	((fd <= 2 || fd == 255)) || exec {fd}>&-
done

# The script goes in as text, so that the checkout may change or go while it runs.
env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin \
	setsid unshare --net --mount --propagation slave --pid --fork --kill-child --mount-proc \
	bash -s "$@" <<<"$(<"$init")" &>"$run/engine.log" &
holder=$!

# Until then the process is still in the machine's network namespace.
while [[ /proc/$holder/ns/net -ef /proc/$$/ns/net ]]; do sleep 0.01; done
echo "$holder" >"$run/pid"
