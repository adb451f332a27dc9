#!/usr/bin/env bash
# A container cluster as most users get it: with full privileges, on cgroup v2.
source "$(dirname "$0")/../../hack/lib/common.sh"
source "$HACK/lib/vm-guest.sh"
source "$HACK/lib/vm-checks.sh"

cd "$CHECKOUT/test/vm"
# shellcheck source=test/vm/scripts/policy-checks.sh
source scripts/policy-checks.sh
node=vm-master-1

on_node() { guest docker exec $node "$@"; }

# dns_answer asks cluster DNS, at its Service address, for the API's address.
dns_answer() {
	guest docker exec -i $node unshare --mount sh -s <scripts/ask-dns.sh | awk '{ print $1 }'
}

settings() { guest sh -s <scripts/settings.sh | LC_ALL=C sort; }

# changed_settings prints the earlier lines that no longer hold. New lines come
# from modules that were loaded since.
changed_settings() { settings | LC_ALL=C comm -23 <(echo "$settings_before") -; }

networks() { guest docker network ls --format '{{.Name}}' | sort; }

check "the guest is on cgroup v2" prints cgroup2fs guest stat --file-system --format %T /sys/fs/cgroup
guest sh -s <scripts/mark-settings.sh
settings_before=$(settings)
networks_before=$(networks)

check "apply exits 0" prints true apply_changes <containers.yaml
# Nothing below means anything without a cluster.
verdict

check "the container is privileged" prints true guest docker inspect --format '{{.HostConfig.Privileged}}' $node
check "the Node is Ready" prints True node_field $node '{.status.conditions[?(@.type=="Ready")].status}'
check "cluster DNS answers" prints 10.96.0.1 dns_answer
check "allocatable CPU is the limit" prints 1750m node_field $node '{.status.allocatable.cpu}'
check "allocatable memory is the limit, less kubelet's 100Mi" prints 1948Mi node_field $node '{.status.allocatable.memory}'
check "the guest's sysctls and module parameters are unchanged" prints "" changed_settings
check "kube-proxy is in nftables mode" prints nftables proxy_mode
check_policy containers.yaml
check 'a second apply reports "changed": false' prints false apply_changes <containers.yaml
# A reset would remove what explains a failure.
((failures == 0)) || save_guest_logs

check "reset exits 0" guest slipway reset --cluster vm --yes
check "reset leaves no container" prints "" guest docker ps --all --quiet
check "reset leaves no volume" prints "" guest docker volume ls --quiet
check "reset leaves no network" prints "$networks_before" networks
check "the guest's settings are unchanged after reset" prints "" changed_settings
verdict
