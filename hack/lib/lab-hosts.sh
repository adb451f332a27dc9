#!/usr/bin/env bash
# lab-hosts.sh IMAGE_ENTRY ARG... is `hack/lab hosts ARG...`, once inside the
# lab's network namespace.
source "$(dirname "$0")/../lib/common.sh"
source "$HACK/lib/lab-engine.sh"

HOST_IMAGE=slipway/lab-host:debian-$LAB_DEBIAN
HOST_LABEL=io.slipway.lab-host
BOOTED=lab-host-is-up
FIRST=100 LAST=254

# A network's place in this list, from 1, is the third byte of its addresses.
NETWORKS=(lab-hosts lab-hosts-b lab-hosts-island)

bad_usage() {
	say "usage: hack/lab hosts N [--network b|island | --at ADDRESS] [--tag WORD]"
	say "       hack/lab hosts rm [ADDRESS...]"
	exit 2
}

ensure_image() {
	local made_from=${1##*/}
	[[ $(docker image inspect --format '{{.Comment}}' "$HOST_IMAGE" 2>/dev/null) != "$made_from" ]] || return 0
	say "Importing $HOST_IMAGE"
	docker import --message "$made_from" \
		--change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
		- "$HOST_IMAGE" <"$1/root.tar" >/dev/null
}

ensure_networks() {
	local existing name number=0
	existing=$(docker network ls --format '{{.Name}}')
	for name in "${NETWORKS[@]}"; do
		number=$((number + 1))
		grep -qxF "$name" <<<"$existing" || docker network create --ipv6 \
			--subnet "10.77.$number.0/24" --gateway "10.77.$number.1" \
			--subnet "fd77:$number::/64" --gateway "fd77:$number::1" \
			--opt "com.docker.network.bridge.name=lab-hosts$number" \
			--opt com.docker.network.bridge.enable_ip_masquerade=false "$name" >/dev/null
	done
	ensure_router
}

# ensure_router joins the first two bridges and cuts off the third. Which of the
# two Docker does by itself depends on its version and on the IP family.
ensure_router() {
	local tool chain
	as_root sysctl -qw net.ipv6.conf.all.forwarding=1
	for tool in iptables ip6tables; do
		chain=DOCKER-USER
		as_root $tool -w -S $chain &>/dev/null || chain=FORWARD
		ensure_rule $tool $chain -i lab-hosts1 -o lab-hosts2 -j ACCEPT
		ensure_rule $tool $chain -i lab-hosts2 -o lab-hosts1 -j ACCEPT
		ensure_rule $tool $chain -i lab-hosts3 ! -o lab-hosts3 -j DROP
		ensure_rule $tool $chain ! -i lab-hosts3 -o lab-hosts3 -j DROP
	done
}

ensure_rule() { as_root "$1" -w -C "${@:2}" 2>/dev/null || as_root "$1" -w -I "${@:2}"; }

# free_run NUMBER COUNT prints the last byte of the first of COUNT free addresses.
# It goes on from the latest host, so that a new host does not meet the recorded
# key of an old one, and starts over only at the end of the subnet.
free_run() {
	local number=$1 count=$2 mark=$CACHE/lab-hosts/$LAB_NAME-$1 taken from byte run=0
	taken=$(
		docker ps --all --filter "label=$HOST_LABEL" --format '{{.Names}}' | sed 's/^lab-host-//'
		docker network inspect --format '{{range .Containers}}{{println .IPv4Address}}{{end}}' \
			"${NETWORKS[number - 1]}" | cut -d/ -f1
	)
	read -r from 2>/dev/null <"$mark" || from=$FIRST
	for from in "$from" $FIRST; do
		for ((byte = from, run = 0; byte <= LAST; byte++)); do
			if [[ $'\n'$taken$'\n' == *$'\n'10.77.$number.$byte$'\n'* ]]; then
				run=0
			elif ((++run == count)); then
				echo $((byte + 1)) >"$mark"
				echo $((byte + 1 - count))
				return
			fi
		done
	done
	die "${NETWORKS[number - 1]} has no $count free addresses in a row; 'hack/lab hosts rm' frees some"
}

# Docker grants --privileged only if it has CAP_SYS_RESOURCE (bit 24) itself.
privileges() {
	local bounds
	bounds=$(sed -n 's/^CapBnd:\s*//p' "/proc/$(lab_pid)/status")
	printf -- '--security-opt=%s\n' seccomp=unconfined apparmor=unconfined label=disable
	if ((16#$bounds >> 24 & 1)); then
		echo --privileged
	else
		printf '%s\n' --cap-add=ALL --cap-drop=SYS_RESOURCE --security-opt=systempaths=unconfined \
			'--device-cgroup-rule=a *:* rwm' --device=/dev/kmsg
	fi
}

# create_hosts IMAGE_ENTRY NUMBER COUNT TAG [FIRST] prints the addresses. The settings are
# those of container nodes, in internal/drivers/containers/options.go.
create_hosts() {
	local number=$2 count=$3 first byte granted
	ensure_image "$1"
	ensure_networks
	first=${5:-$(free_run "$number" "$count")}
	mapfile -t granted < <(privileges)
	for ((byte = first; byte < first + count; byte++)); do
		docker create --name "lab-host-10.77.$number.$byte" --hostname "host-$number-$byte" \
			--label "$HOST_LABEL=$4" --restart no \
			--network "${NETWORKS[number - 1]}" --ip "10.77.$number.$byte" --ip6 "fd77:$number::$byte" \
			--env container=docker --tty --stop-signal SIGRTMIN+3 --cgroupns private --init=false \
			--log-driver json-file --log-opt max-size=10m \
			--tmpfs /run:exec --tmpfs /tmp:exec --volume /var "${granted[@]}" "$HOST_IMAGE" \
			sh -c "$(<"$HACK/lib/lab-host-boot.sh")" lab-host-boot "$(<"$LAB_SSH_KEY.pub")" \
			sh -c "$(<"$CHECKOUT/internal/drivers/containers/scripts/boot.sh")" slipway-boot $BOOTED >/dev/null
		echo "10.77.$number.$byte"
	done
}

boot_host() {
	local name=lab-host-$1 deadline=$((SECONDS + 180))
	docker start "$name" >/dev/null
	until [[ $(docker logs "$name") == *$BOOTED* && $(ssh-keyscan -T 5 -t ed25519 "$1" 2>/dev/null) ]]; do
		if ((SECONDS > deadline)) || [[ $(docker inspect --format '{{.State.Running}}' "$name") != true ]]; then
			docker logs --tail 20 "$name" >&2
			die "sshd does not answer on $1"
		fi
		sleep 0.3
	done
}

start_hosts() {
	local entry=$1 count='' number=1 tag='' first='' created addresses address boots=() boot failed=false
	shift
	while (($# > 0)); do
		case $1:${2:-} in
		--network:b) number=2 && shift ;;
		--network:island) number=3 && shift ;;
		--at:10.77.1.?*) first=${2##*.} && shift ;;
		--tag:?*) tag=$2 && shift ;;
		*)
			[[ -z $count && $1 =~ ^[1-9][0-9]{0,2}$ ]] || bad_usage
			count=$1
			;;
		esac
		shift
	done
	[[ -n $count ]] || bad_usage

	created=$(locked "lab-hosts-$LAB_NAME" create_hosts "$entry" "$number" "$count" "$tag" "$first")
	mapfile -t addresses <<<"$created"
	for address in "${addresses[@]}"; do
		boot_host "$address" &
		boots+=($!)
	done
	for boot in "${boots[@]}"; do wait "$boot" || failed=true; done
	if $failed; then
		remove_hosts "${addresses[@]}"
		exit 1
	fi
	echo "$created"
}

remove_hosts() {
	local names=("${@/#/lab-host-}")
	(($# > 0)) || mapfile -t names < <(docker ps --all --filter "label=$HOST_LABEL" --format '{{.Names}}')
	((${#names[@]} == 0)) || docker rm --force --volumes "${names[@]}" >/dev/null
}

PATH=$PATH:/usr/sbin:/sbin
if [[ ${2:-} == rm ]]; then
	remove_hosts "${@:3}"
else
	start_hosts "$@"
fi
