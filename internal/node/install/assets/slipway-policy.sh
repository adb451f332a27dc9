#!/bin/sh
# Keeps the rules that hold a pod's new connections until kube-network-policies has allowed them. Its own rules
# are not enough: they cover a pod only once the API has its address, and it goes on if the kernel refuses them.
#   apply     loads the rules, lets the pods that no policy selects do without them, and restarts an enforcer that has given up
#   check     prints facts: "drift ..." if apply would load or remove them, "enforces" if they and the enforcer are there
#   pause     keeps packets from the queue until the enforcer listens
#   remove    takes them away
#   restart   kills the enforcer, which kubelet starts again
set -uf
PATH=/opt/slipway/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
rules=/etc/slipway/host/policy.nft
# This exists from the first time that the rules are loaded, and says how they reach the enforcer.
method=/etc/slipway/undo/policy
table='inet slipway-policy'
theirs='inet kube-network-policies'
leases=/run/cni-ipam/slipway
held=slipway-finished
queue=171
mark=0x1000

listens() { grep -qs "^ *$queue " /proc/net/netfilter/nfnetlink_queue; }
setting() { sed -n "s/^# $1: //p" $rules; }
uses() { [ -e $method ] && read -r used <$method && [ "$used" = "$1" ]; }

# For a kernel whose nftables has no queue statement, our rules set a mark, and iptables queues what has it.
# mangle ACTION FAMILY CHAIN
mangle() {
	XTABLES_LIBDIR=/opt/slipway/tools/lib xtables-nft-multi "$2tables-nft" -t mangle "$1" "$3" -m mark --mark $mark/$mark -j NFQUEUE --queue-num $queue
}
each_chain() {
	for family in $(setting families); do
		for chain in POSTROUTING INPUT; do "$@" "$family" "$chain" || return; done
	done
}
has_mangle() { mangle -C "$@" 2>/dev/null; }
add_mangle() { has_mangle "$@" || mangle -I "$@"; }

stamp() { sum=$(cksum <$rules) && echo "loaded_${sum% *}"; }
loaded() {
	case $(nft "list chain $table $(stamp)" 2>/dev/null) in *return*) uses nftables || each_chain has_mangle ;; *) return 1 ;; esac
}

# The pods of a running node must not wait for an enforcer that is yet to be installed.
due() { [ -e $method ] || [ ! -e /var/lib/kubelet/config.yaml ] || listens; }

words() { tr -s ' ,{}\t' '\n' | grep .; }
elements() { listed=$(nft "list set $1" 2>/dev/null) && echo "$listed" | words; }

# reported SELECTOR prints the addresses that the API has for some of this node's pods. Workers have no kubectl.
reported() {
	answer=$(printf 'GET /api/v1/pods?resourceVersion=0&fieldSelector=spec.nodeName=%s,%s HTTP/1.0\r\n\r\n' "$(setting node)" "$1" |
		OPENSSL_CONF=/dev/null timeout 5 policy-openssl s_client -quiet -verify_return_error -CAfile /etc/kubernetes/pki/ca.crt \
			-cert "$(setting credentials)" -connect "$(setting api)" 2>/dev/null)
	case $answer in *'"kind":"PodList"'*) ;; *) return 1 ;; esac
	printf %s "$answer" | grep -o '"podIPs":\[[^]]*' | tr '"' '\n'
}

# exempt lets off the pods that the enforcer's own rules would cover if a policy selected them. When in doubt, it lets off none.
exempt() {
	for family in $(setting families); do
		case $family in ip) version=v4 form='^[0-9.]*$' ;; *) version=v6 form=: ;; esac
		leased=$(grep -rsL $held $leases | sed 's,.*/,,' | grep "$form")
		pods=$(elements "$table unselected_$family" | grep -xFe "$leased")
		if ! selected=$(elements "$theirs podips-$version"); then
			listens && pods=''
		elif listens && echo "$leased" | grep -qvxFe "$pods" -e "$selected"; then
			# The pause lets the enforcer hear what we have.
			pods=$(printf '%s\n' "$pods" "$(reported status.phase=Running)" | grep -xFe "$leased") && sleep 1
			selected=$(elements "$theirs podips-$version") && listens || pods=''
		fi
		echo "flush set $table unselected_$family"
		echo "$pods" | grep . | grep -vxFe "$selected" | sed "s/.*/add element $table unselected_$family { & }/"
	done | nft -f -
}

# The enforcer's own rules take in the node's address if a policy selects a pod on the host's network. They would
# then queue all of the tunnel's packets, and keep a restarting enforcer from reaching the API.
free_node() {
	own=$(ip -o address show scope global | awk '{ sub(/\/.*/, "", $4); print $4 }')
	for version in v4 v6; do
		elements "$theirs podips-$version" | grep -xFe "$own" | sed "s/.*/delete element $theirs podips-$version { & }/"
	done | nft -f - 2>/dev/null
}

# After a reboot, the API has the pods' old addresses for a while. The enforcer would take one pod for another, if the leases began anew.
keep_order() {
	mkdir -p $leases /var/lib/slipway/leases
	for range in 0 1; do
		last=$leases/last_reserved_ip.$range
		[ -L $last ] || [ ! -e $last ] || cp $last /var/lib/slipway/leases/$range
		ln -sf /var/lib/slipway/leases/$range $last
	done
}

# The API also goes on showing a finished pod's address, so that gets a lease. IPv6 has too many to come round.
hold_finished() {
	looked=/run/cni-ipam/looked
	[ ! -e $looked ] || [ -n "$(find $leases -maxdepth 0 -newer $looked)" ] || return 0
	touch $looked.new
	finished=$(reported 'status.phase!=Running,status.phase!=Pending') || return 0
	finished=$(echo "$finished" | grep -x '[0-9.]\{7,\}' | sort -u | head -n "$(setting spare)")
	grep -rsl $held $leases | sed 's,.*/,,' | grep -vxFe "$finished" | (cd $leases && xargs -r rm -f)
	for address in $finished; do
		[ -e "$leases/$address" ] || (set -C && echo $held >"$leases/$address")
	done 2>/dev/null
	mv $looked.new $looked
}

enforcers() {
	set +f
	# shellcheck disable=SC2013 # numbers
	for process in $(grep -lsxzF -e "--nfqueue-id=$queue" /proc/[0-9]*/cmdline | cut -d/ -f3); do
		[ "$(readlink "/proc/$process/ns/net")" != "$(readlink /proc/1/ns/net)" ] || echo "$process"
	done
}
restart() { enforcers | xargs -r kill -KILL && { ! uses nftables || free_node; }; }

# The runtime tells the enforcer of each new pod. If that connection ends, it never makes another.
is_deaf() {
	listens && ss -Hxl | grep -q /nri/nri.sock && ! ss -Hxp | grep -q '(("netpol"'
}

# If it fails to open its queue, it stays, and never tries again. It has these metrics once it is about to, so one that
# still waits for the API is left alone.
has_given_up() {
	listens || for process in $(enforcers); do
		port=$(ss -Hltnp src 127.0.0.1 | sed -n "s/.*127.0.0.1:\([0-9]*\) .*pid=$process,.*/\1/p")
		# shellcheck disable=SC2016 # for bash to expand
		! timeout 5 bash --norc -p -c 'exec 3<>"/dev/tcp/127.0.0.1/$0" && printf "GET /metrics HTTP/1.0\r\n\r\n" >&3 && cat <&3' "$port" 2>/dev/null |
			grep -q ^kube_network_policies_ || return 0
	done
	return 1
}

# It fails to open its queue if a packet gets there meanwhile. The pause ends by itself if this does.
pause() {
	while ! listens && nft "flush set $table paused; add element $table paused { ipv4 timeout 5s, ipv6 timeout 5s }"; do sleep 0.5; done
	sleep 0.2
	nft "flush set $table paused"
} 2>/dev/null

# revive WHY
revive() {
	echo "restarting the enforcer of NetworkPolicy, which $1"
	restart
	for _ in $(seq 25); do if listens; then sleep 0.2; else break; fi; done
	# kubelet may put off the start for five minutes, and its own start waits for this script.
	systemd-run --quiet --collect --unit slipway-policy-pause --property RuntimeMaxSec=600 "$0" pause 2>/dev/null
}

# load METHOD PRIORITY COMMANDS
load() {
	printf 'define to_node = %s\n%s\n%s\nadd chain %s\nadd rule %s return\n' "$2" "$(cat $rules)" "$3" "$table $(stamp)" "$table $(stamp)" | nft -f - &&
		mkdir -p "${method%/*}" && echo "$1" >$method
}

load_any() {
	load nftables 101 "add rule $table ask queue num $queue" 2>/dev/null && return
	# The mark must not pass to the packet that carries this one through the tunnel.
	each_chain add_mangle && load iptables -151 "add rule $table ask meta mark set meta mark | $mark
add chain $table asked { type filter hook postrouting priority -149; }
add rule $table asked meta mark & $mark != 0 meta mark set meta mark ^ $mark" && return
	echo "the kernel cannot pass packets to the enforcer of NetworkPolicy: use one with the module nft_queue, or set network.policy: off" >&2
	return 1
}

remove() {
	# The enforcer goes later, and leaves its own rules, which would keep pods closed for ever.
	! nft "list chain $theirs postrouting" 2>/dev/null | grep -q "queue .* $queue" || nft "delete table $theirs"
	[ -e $method ] || return 0
	grep -rsl $held $leases | xargs -r rm -f
	nft "delete table $table" 2>/dev/null
	for family in ip ip6; do
		for chain in POSTROUTING INPUT; do
			! uses iptables || mangle -D $family $chain 2>/dev/null
		done
	done
	rm $method
}

drift='drift the rules for NetworkPolicy'
case ${1:?usage: slipway-policy apply|check|pause|remove|restart} in
apply)
	if [ ! -s $rules ]; then
		remove
	elif loaded; then
		! is_deaf || revive "has lost the runtime"
		! listens || hold_finished
		! uses nftables || { free_node; exempt; }
	elif due; then
		keep_order
		load_any && echo "restored the rules for NetworkPolicy"
	fi
	status=$?
	! { [ -s $rules ] && has_given_up && sleep 2 && has_given_up; } || revive "has failed to open its queue"
	exit $status
	;;
check)
	if [ ! -s $rules ]; then
		[ ! -e $method ] || echo "$drift"
	elif loaded; then
		! listens || echo enforces
	elif due; then
		echo "$drift"
	fi
	;;
pause) pause ;;
remove) remove ;;
restart) [ ! -e $method ] || restart ;;
esac
