#!/usr/bin/env bash
# An install over SSH on a host with a kernel of its own: cgroup v2, modules, sysctls and swap in
# fstab, kube-proxy's ipvs mode and NetworkPolicy, across a reboot.
source "$(dirname "$0")/../../hack/lib/common.sh"
source "$HACK/lib/vm-guest.sh"
source "$HACK/lib/vm-checks.sh"

cd "$CHECKOUT/test/vm"
# shellcheck source=test/vm/scripts/policy-checks.sh
source scripts/policy-checks.sh

on_node() { guest "$@"; }
swap_areas() { guest tail -n +2 /proc/swaps | wc -l; }
map_count() { guest cat /proc/sys/vm/max_map_count; }
programs() { guest sh -c 'stat --format "%n %s" /usr/local/bin/*'; }
dns_answer() { guest unshare --mount sh -s <scripts/ask-dns.sh | awk '{ print $1 }'; }

# A Node keeps its Ready from before a reboot, so this also tells which boot it is from.
node_state() {
	node_field metal '{.status.nodeInfo.bootID} {.status.conditions[?(@.type=="Ready")].status}'
}

check_installed() {
	local boot
	boot=$(guest cat /proc/sys/kernel/random/boot_id)
	check "$1: cluster DNS answers" eventually prints 10.96.0.1 dns_answer
	check "$1: the Node is Ready" eventually prints "$boot True" node_state
	check "$1: pods are on cgroup v2" guest grep -qx 'populated 1' /sys/fs/cgroup/kubepods.slice/cgroup.events
	check "$1: swap is off" prints 0 swap_areas
	check "$1: fstab still lists the swap" guest grep -q '^/swapfile ' /etc/fstab
	check "$1: the user's module is loaded" guest test -d /sys/module/tcp_bbr
	check "$1: kube-proxy is in ipvs mode" eventually prints ipvs proxy_mode
	check "$1: the user's sysctl is set" prints 262145 map_count
	check "$1: the API's name resolves" guest grep -q '^10.77.9.1 apiserver.cluster.local' /etc/hosts
}

guest sh -s <scripts/become-host.sh
map_count_before=$(map_count)
programs_before=$(programs)
check "swap is on" prints 1 swap_areas
check "the modules are not loaded" guest test ! -d /sys/module/tcp_bbr -a ! -d /sys/module/ip_vs

check "apply exits 0" prints true apply_changes <ssh-host.yaml
# Nothing below means anything without a cluster.
verdict
check_installed "after apply"
check_policy ssh-host.yaml

guest sed -i /apiserver/d /etc/hosts
reboot_guest
check_installed "after a reboot"
check_vault "after a reboot"
check 'after a reboot: apply reports "changed": false' prints false apply_changes <ssh-host.yaml
# A reset would remove what explains a failure.
((failures == 0)) || save_guest_logs

check "reset exits 0" guest slipway reset --yes -f - <ssh-host.yaml
check "after reset: swap is on" prints 1 swap_areas
check "after reset: the sysctl is as before" prints "$map_count_before" map_count
check "after reset: the programs are as before" prints "$programs_before" programs
check "after reset: nothing of kube-proxy is left" prints "" guest sh -s <scripts/proxy-traces.sh
check "after reset: Slipway's folders are gone" guest test ! -e /etc/slipway -a ! -e /opt/slipway
verdict
