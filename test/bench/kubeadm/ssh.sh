#!/usr/bin/env bash
# Usage: ssh.sh PARTS KUBECONFIG MASTERS ADDRESS...
#
# A cluster on the lab's SSH hosts, by scp and plain kubeadm.
set -euo pipefail
# shellcheck source=test/bench/kubeadm/hosts.sh
source "$(dirname "$0")/hosts.sh"

# deliver copies only what this node installs.
deliver() {
	local images
	mapfile -t images < <(images_of "$1" | sed 's/$/.tar/')
	on "$1" mkdir -p /parts/{bin,cni,images}
	copy "$1" bin kubeadm kubelet containerd containerd-shim-runc-v2 ctr runc nft conntrack
	copy "$1" cni ptp host-local loopback portmap
	copy "$1" images "${images[@]}"
	copy "$1" . tools assets containerd.toml
}

make_cluster "$2"
