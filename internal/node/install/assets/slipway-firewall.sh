#!/bin/sh
# Makes the host's firewall admit the cluster's traffic: `slipway-firewall apply`, or `check` to say
# whether it does, or `remove`. ufw gets the rules in /etc/slipway/host/ufw; firewalld has policy
# files of ours to load.
set -uf
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
export LC_ALL=C
wanted=/etc/slipway/host/ufw
links=/etc/slipway/host/firewalld-links.xml
# The rules that were added here. One that the user already had is not among them, and stays.
added=/etc/slipway/undo/ufw
mode=${1:?usage: slipway-firewall apply|check|remove}
[ "$mode" != remove ] && [ -f $wanted ] || wanted=/dev/null

missing_rules() {
	[ -s $wanted ] || return 0
	# The rules for a thousand nodes may be too long for an argument.
	ufw show added | sed -e 's/^ufw //' -e 's/ comment .*//' | grep -vxFf - $wanted
}

if [ "$mode" = check ]; then
	[ -z "$(missing_rules)$(command -v ufw >/dev/null && grep -svxFf $wanted $added)" ] || echo "firewall rules"
	exit 0
fi

set -e
# New rules come first, so that nothing is shut out between a wide rule and the narrow ones that replace it.
missing_rules | while read -r rule; do
	mkdir -p ${added%/*}
	grep -qsxF "$rule" $added || echo "$rule" >>$added
	# shellcheck disable=SC2086
	ufw $rule comment slipway
done
if [ -f $added ] && command -v ufw >/dev/null; then
	grep -vxFf $wanted $added | while read -r rule; do
		# shellcheck disable=SC2086 # a rule is a list of words
		case $rule in
		route*) ufw route delete ${rule#route } ;;
		*) ufw delete $rule ;;
		esac
	done
	grep -xFf $wanted $added >$added.new || true
	mv $added.new $added
fi

# firewalld refuses all its settings if two zones name one link, so those that the user has placed are left out.
zone=/etc/firewalld/zones/slipway-links.xml
if [ "$mode" != remove ] && [ -f $links ]; then
	theirs=$(grep -rhso --include '*.xml' --exclude "${zone##*/}" '<interface name="[^"]*"' "${zone%/*}" || echo "<none")
	grep -vF -e "$theirs" $links >$zone.new
	mv $zone.new $zone
else
	rm -f $zone $zone.new
fi

if [ -e /run/firewalld ] && systemctl -q is-active firewalld.service; then
	# A reload drops others' runtime rules, so it is done only when our policies come, change or go.
	if [ -e /etc/firewalld/policies/slipway-in.xml ] || firewall-cmd --get-policies | grep -q slipway-in; then
		firewall-cmd --reload
	fi
fi
