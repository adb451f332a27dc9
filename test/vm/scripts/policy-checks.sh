# shellcheck shell=bash
# Services and NetworkPolicy on a kernel whose nftables has the queue statement, which the lab's lacks.
# The scenario gives on_node COMMAND..., which runs a command on the cluster's one node.

k() { guest kubectl --context slipway-vm "$@"; }

address_of() { k get --namespace "$1" pod "$2" -o 'jsonpath={.status.podIP}'; }

fetch_line() { echo "busybox timeout 5 busybox wget -qO- http://$1:${2:-8080} 2>/dev/null || echo blocked"; }

# start_pod NAMESPACE NAME FIRST starts a pod that runs the line FIRST, and then serves its name.
start_pod() {
	k run --namespace "$1" "$2" --image "$busybox" --command -- /bin/sh -c \
		"$3; echo $2 >/tmp/index.html; exec busybox httpd -f -p 8080 -h /tmp" >/dev/null
}

# fetch POD HOST [PORT]
fetch() { k exec "$1" -- /bin/sh -c "$(fetch_line "${@:2}")"; }

# fetch_from_node HOST PORT [PATH]
fetch_from_node() {
	# shellcheck disable=SC2016 # for the node's shell
	on_node timeout 10 bash -c 'exec 3<>"/dev/tcp/$0/$1"; printf "GET $2 HTTP/1.0\r\n\r\n" >&3; tail -n 1 <&3' "$1" "$2" "${3:-/}"
}

proxy_mode() { fetch_from_node 127.0.0.1 10249 /proxyMode; }

is_unselected() { on_node /opt/slipway/bin/nft get element inet slipway-policy unselected_ip "{ $1 }" >/dev/null; }

is_unwatched() {
	local watched
	watched=$(on_node /opt/slipway/bin/nft list set inet kube-network-policies podips-v4) && ! grep -qwF "$1" <<<"$watched"
}

start_vault() {
	busybox=$(on_node ctr -n k8s.io images ls -q | grep /busybox:) &&
		k apply -f - <scripts/policy.yaml >/dev/null &&
		eventually k get --namespace vault serviceaccount default >/dev/null &&
		start_pod vault db true && start_pod default friend true && start_pod default stranger true &&
		k run --namespace vault on-host --image "$busybox" --overrides '{"spec": {"hostNetwork": true}}' --command -- busybox sleep 86400 >/dev/null &&
		k wait --for condition=Ready --timeout 5m --namespace vault pod/db pod/on-host >/dev/null &&
		k wait --for condition=Ready --timeout 5m pod/friend pod/stranger >/dev/null
}

enforcer=app.kubernetes.io/name=slipway-network-policy

an_enforcer_has_failed() { [[ $(k logs --namespace kube-system --selector $enforcer --tail -1) == *'could not open nfqueue socket'* ]]; }

# A pod without its label is no longer the DaemonSet's, whose next one cannot open the queue while the first has it.
jam_enforcer() {
	local older
	older=$(k get --namespace kube-system pods --selector $enforcer -o name) && k label --namespace kube-system "$older" "${enforcer%=*}-" &&
		eventually an_enforcer_has_failed && k delete --namespace kube-system "$older"
} >/dev/null

enforcer_restarts() { k get --namespace kube-system pods --selector $enforcer -o 'jsonpath={..restartCount}'; }

# check_vault WHEN
check_vault() {
	check "$1: a friend reaches the database by its Service's name" eventually prints db fetch friend db.vault.svc.cluster.local
	check "$1: a stranger reaches the friend so" eventually prints friend fetch stranger friend.default.svc.cluster.local
	check "$1: but not the database" prints blocked fetch stranger db.vault.svc.cluster.local
}

# check_policy CLUSTERFILE
check_policy() {
	local busybox db friend stranger own
	check "packets reach the enforcer through nftables" prints nftables on_node cat /etc/slipway/undo/policy
	check "the pods start" start_vault
	db=$(address_of vault db) && friend=$(address_of default friend) && stranger=$(address_of default stranger) &&
		own=$(address_of vault on-host) || return 0

	check_vault "at first"
	check "a friend reaches the database by its address" prints db fetch friend "$db"
	check "a stranger does not" prints blocked fetch stranger "$db"
	check "a pod reaches itself through its Service" prints friend fetch friend friend.default.svc.cluster.local
	check "a node port answers the node" prints friend fetch_from_node "$own" 30080
	check "and a pod" prints friend fetch stranger "$own" 30080
	check "the database's node port is closed to a stranger" prints blocked fetch stranger "$own" 30081
	check "a new pod starts" start_pod vault early "$(fetch_line "$friend")"
	check "its first packet does not get out" eventually prints blocked k logs --namespace vault early
	check "a pod that no policy selects is let off" eventually is_unselected "$friend"
	check "so is another" eventually is_unselected "$stranger"
	check "the enforcer's own rules leave the node alone" eventually is_unwatched "$own"
	check "status exits 0" guest slipway status -f - <"$1"

	check "an enforcer starts that cannot open its queue" jam_enforcer
	check "the node restarts it" eventually prints 1 enforcer_restarts
	check_vault "after that"
	check "once was enough" prints 1 enforcer_restarts

	check "the enforcer is deleted" k delete --namespace kube-system daemonset slipway-network-policy --cascade=foreground
	check "a new pod starts without it" start_pod vault meanwhile "$(fetch_line "$friend")"
	check "the database stays closed" prints blocked fetch stranger "$db"
	check "so does the new pod" eventually prints blocked k logs --namespace vault meanwhile
	check "and the other pods still talk" prints friend fetch stranger "$friend"
	check "apply brings the enforcer back" prints true apply_changes <"$1"
	check "the friend reaches the database again" prints db fetch friend "$db"

	check "it can be turned off" prints true apply_changes < <(sed 's/^spec:/&\n  network: {policy: off}/' "$1")
	check "the stranger then reaches the database" eventually prints db fetch stranger "$db"
	check "and on again" prints true apply_changes --revert <"$1"
	check "the stranger is shut out again" prints blocked fetch stranger "$db"
}
