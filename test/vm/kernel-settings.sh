#!/usr/bin/env bash
# What Bootstrap does to a host with a kernel of its own: modules, sysctls and swap, across a reboot.
source "$(dirname "$0")/../../hack/lib/common.sh"
source "$HACK/lib/vm-guest.sh"
source "$HACK/lib/vm-checks.sh"

cd "$CHECKOUT/test/vm"

swap_areas() { guest tail -n +2 /proc/swaps | wc -l; }
map_count() { guest cat /proc/sys/vm/max_map_count; }

check_bootstrapped() {
	check "$1: swap is off" prints 0 swap_areas
	check "$1: the user's module is loaded" guest test -d /sys/module/ip_vs
	check "$1: the user's sysctl is set" prints 262145 map_count
	check "$1: the API's name resolves" guest grep -q '^10.77.9.1 apiserver.cluster.local' /etc/hosts
	check "$1: containerd runs" guest systemctl -q is-active containerd.service
}

guest sh -s <scripts/become-host.sh
map_count_before=$(map_count)
check "swap is on" prints 1 swap_areas
check "the module is not loaded" guest test ! -d /sys/module/ip_vs

check "Bootstrap ends well" guest sh -s <scripts/bootstrap.sh
verdict
check_bootstrapped "after Bootstrap"

guest sed -i /apiserver/d /etc/hosts
reboot_guest
guest systemctl is-system-running --wait >/dev/null || true
check_bootstrapped "after a reboot"

check "reset exits 0" guest slipway reset --yes -f /root/Clusterfile
check "after reset: swap is on" prints 1 swap_areas
check "after reset: the sysctl is as before" prints "$map_count_before" map_count
check "after reset: Slipway's folders are gone" guest test ! -e /etc/slipway -a ! -e /opt/slipway
verdict
