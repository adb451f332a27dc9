#!/bin/sh
# Ends the Docker that Slipway installed, with its containers, links and packet rules. $1 is
# kube-proxy's image, if it is known.
set -u
PATH=/opt/slipway/bin:$PATH:/usr/local/bin:/usr/sbin:/sbin
docker() { timeout 120 /usr/local/bin/docker --host unix:///run/docker.sock "$@"; }
image=$1
# shellcheck disable=SC2317 # undo_proxy calls it
in_proxy_image() { docker run --rm --privileged --network host ${modules:+--volume "$modules:$modules:ro"} --entrypoint '' "$image" "$@"; }
status=0

systemctl stop kubelet.service cri-dockerd.service 2>/dev/null
# Containers outlive dockerd, so it is needed once more even if it has been stopped.
timeout 60 systemctl start docker.service 2>/dev/null
if docker version >/dev/null 2>&1; then
	docker ps --all --quiet | while read -r container; do docker rm --force "$container"; done
	if [ -n "$image" ] && docker image inspect "$image" >/dev/null 2>&1; then undo_proxy; fi
	docker network prune --force
fi
for unit in cri-dockerd.service docker.service; do
	systemctl disable --quiet --no-reload $unit 2>/dev/null
	systemctl stop $unit 2>/dev/null
	systemctl reset-failed $unit 2>/dev/null
done
systemctl kill --signal KILL 'docker-*.scope' 2>/dev/null

# The rest exists only if dockerArgs turned Docker's own network on.
ip link delete docker0 2>/dev/null
for family in ip ip6; do nft delete table $family docker-bridges 2>/dev/null; done
# Chains with an underscore belong to an engine that runs this node as a container.
for tool in iptables ip6tables; do
	edits=$($tool-save 2>/dev/null | awk '
		/^\*/ { table = $0; rules = flushes = removals = "" }
		/^:DOCKER[- ]/ { flushes = flushes "-F " substr($1, 2) "\n"; removals = removals "-X " substr($1, 2) "\n" }
		/^-A / && $2 !~ /^DOCKER/ && / -[jg] DOCKER(-|$)| -[io] docker0 / { rules = rules "-D" substr($0, 3) "\n" }
		/^COMMIT/ && (rules || removals) { print table "\n" rules flushes removals "COMMIT" }')
	[ -z "$edits" ] || printf '%s\n' "$edits" | $tool-restore --noflush || status=1
done
exit $status
