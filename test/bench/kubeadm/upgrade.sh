#!/usr/bin/env bash
# Usage: upgrade.sh PARTS KUBECONFIG MASTERS ADDRESS...
#
# Upgrades a cluster that ssh.sh has made, by the steps of "Upgrading kubeadm clusters" in Kubernetes's
# documentation. It leaves out those that only look, such as `kubeadm upgrade plan`, and takes no backup.
set -euo pipefail
# shellcheck source=test/bench/kubeadm/hosts.sh
source "$(dirname "$0")/hosts.sh"

export KUBECONFIG=$2
read -r _ kubernetes etcd _ <"$parts/versions"
# Both sets of parts have one CoreDNS, which is newer than kubeadm knows.
keep_dns=(--skip-phases addon/coredns --ignore-preflight-errors 'CoreDNSUnsupportedPlugins,CoreDNSMigration')

# stage copies only what differs in the new parts.
stage() {
	local node=$1 images
	mapfile -t images < <(images_of "$node" | grep -e ^kube- -e ^etcd)
	copy "$node" bin kubeadm kubelet containerd
	copy "$node" images "${images[@]/%/.tar}"
	together import_image "${images[@]}"
	on "$node" install /parts/bin/kubeadm /usr/local/bin/
}

# persist repeats a command, since the API may be away after a master's kubelet has restarted.
persist() {
	local deadline=$((SECONDS + 180))
	until "$@"; do
		((SECONDS < deadline)) || return
		sleep 0.5
	done
}

is_back() {
	[[ $(kubectl get node "$1" --output 'jsonpath={.status.nodeInfo.kubeletVersion} {.status.conditions[?(@.type=="Ready")].status}') == "$kubernetes True" ]]
}

upgrade_node() {
	local name
	name=$(on "$1" hostname)
	echo "$SECONDS s: $name" >&2
	if [[ $1 == "${nodes[0]}" ]]; then
		kubeadm_on "$1" upgrade apply "$kubernetes" --yes "${keep_dns[@]}"
	else
		persist kubeadm_on "$1" upgrade node "${keep_dns[@]}"
	fi
	persist kubectl drain "$name" --ignore-daemonsets
	on "$1" install /parts/bin/kubelet /parts/bin/containerd /usr/local/bin/
	on "$1" systemctl restart containerd.service kubelet.service
	persist is_back "$name"
	persist kubectl uncordon "$name"
}

together stage "${nodes[@]}"
# The cluster names etcd's tag, which kubeadm would otherwise keep.
kubectl --namespace kube-system get configmap kubeadm-config --output yaml |
	sed "s/imageTag: v\?3\..*/imageTag: $etcd/" | kubectl replace --filename -
for node in "${nodes[@]}"; do upgrade_node "$node"; done
