# shellcheck shell=bash
# NetworkPolicy on a kernel whose nftables has the queue statement, which the lab's lacks.

k() { guest kubectl --context slipway-vm "$@"; }

address_of() { k get --namespace "$1" pod "$2" -o 'jsonpath={.status.podIP}'; }

fetch_line() { echo "busybox timeout 3 busybox wget -qO- http://$1:8080 2>/dev/null || echo blocked"; }

# start_pod NAMESPACE NAME FIRST starts a pod that runs the line FIRST, and then serves its name.
start_pod() {
	k run --namespace "$1" "$2" --image "$busybox" --command -- /bin/sh -c \
		"$3; echo $2 >/tmp/index.html; exec busybox httpd -f -p 8080 -h /tmp" >/dev/null
}

fetch() { k exec "$1" -- /bin/sh -c "$(fetch_line "$2")"; }

# is_unselected NODE ADDRESS
is_unselected() { guest docker exec "$1" /opt/slipway/bin/nft get element inet slipway-policy unselected_ip "{ $2 }" >/dev/null; }

# is_unwatched NODE ADDRESS
is_unwatched() {
	local watched
	watched=$(guest docker exec "$1" /opt/slipway/bin/nft list set inet kube-network-policies podips-v4) && ! grep -qwF "$2" <<<"$watched"
}

# check_policy NODE
check_policy() {
	local busybox db friend stranger
	busybox=$(guest docker exec "$1" ctr -n k8s.io images ls -q | grep /busybox:)
	check "packets reach the enforcer through nftables" prints nftables guest docker exec "$1" cat /etc/slipway/undo/policy
	k apply -f - <scripts/policy.yaml >/dev/null
	start_pod vault db true
	start_pod default friend true
	start_pod default stranger true
	k run --namespace vault on-host --image "$busybox" --overrides '{"spec": {"hostNetwork": true}}' --command -- busybox sleep 3600 >/dev/null
	k wait --for condition=Ready --timeout 5m --namespace vault pod/db pod/on-host >/dev/null
	k wait --for condition=Ready --timeout 5m pod/friend pod/stranger >/dev/null
	db=$(address_of vault db) friend=$(address_of default friend) stranger=$(address_of default stranger)
	start_pod vault early "$(fetch_line "$friend")"
	check "a friend reaches the database" prints db fetch friend "$db"
	check "a stranger does not" prints blocked fetch stranger "$db"
	check "a new pod's first packet does not get out" eventually prints blocked k logs --namespace vault early
	check "a pod that no policy selects is let off" eventually is_unselected "$1" "$friend"
	eventually is_unselected "$1" "$stranger"
	check "the enforcer's own rules leave the node alone" eventually is_unwatched "$1" "$(address_of vault on-host)"

	k delete --namespace kube-system daemonset slipway-network-policy --cascade=foreground >/dev/null
	start_pod vault meanwhile "$(fetch_line "$friend")"
	check "without the enforcer, the database stays closed" prints blocked fetch stranger "$db"
	check "so does a new pod" eventually prints blocked k logs --namespace vault meanwhile
	check "and the other pods still talk" prints friend fetch stranger "$friend"
	check "apply brings the enforcer back" prints true apply_changes <containers.yaml
	check "the friend reaches the database again" prints db fetch friend "$db"

	check "it can be turned off" prints true apply_changes < <(cat containers.yaml && echo "  network: {policy: off}")
	check "the stranger then reaches the database" eventually prints db fetch stranger "$db"
	check "and on again" prints true apply_changes <containers.yaml
}
