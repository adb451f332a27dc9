#!/bin/sh
# In its iptables and ipvs modes, only kube-proxy's own image may have the tools to undo its work.
# The script that follows defines in_proxy_image, which runs a command there with the folder $modules.
undo_proxy() {
	# kube-proxy clears all of IPVS if its modprobe finds the module, so only in that mode may it.
	modules=
	if [ -e /sys/class/net/kube-ipvs0 ] && [ -d /lib/modules ]; then modules=/lib/modules; fi
	in_proxy_image kube-proxy --cleanup
	[ -n "$modules" ] || return 0
	# It forgets the sets of IPv6.
	for set in $(in_proxy_image ipset list -name | grep '^KUBE-'); do
		in_proxy_image ipset destroy "$set"
	done
}
