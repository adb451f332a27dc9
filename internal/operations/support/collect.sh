#!/bin/sh
# Prints one part of a support bundle, and changes nothing. $1 is its kind, and $2 its subject.
PATH=/opt/slipway/bin:$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
lines=3000
show() {
	echo "--- $*"
	"$@" 2>&1
}
case $1 in
unit) exec journalctl --no-pager --quiet --output short-iso-precise --lines $lines --unit "$2" ;;
pod)
	for folder in /var/log/pods/kube-system_*/"$2"; do
		# The run before the last says why a container was restarted.
		# shellcheck disable=SC2012 # the names are numbers
		ls -tr "$folder"/*.log 2>/dev/null | tail -n 2 | while read -r log; do
			show tail -n $lines "$log"
		done
	done
	;;
links)
	show ip -details -statistics link show
	show ip address show
	show ip neighbour show
	;;
routes)
	show ip -4 route show table all
	show ip -6 route show table all
	show ip rule show
	;;
rules)
	for program in iptables-save ip6tables-save; do
		if command -v $program >/dev/null; then show $program; fi
	done
	show nft list ruleset
	;;
system)
	show cat /etc/os-release
	show cat /proc/loadavg /proc/meminfo
	show timeout 10 df -Pl
	show ss -lntu
	# Descriptions are left out: that of a transient unit is its command line.
	echo "--- units"
	systemctl list-units --all --plain --no-legend --type service,timer | awk '{ print $1, $2, $3, $4 }'
	;;
esac
exit 0
