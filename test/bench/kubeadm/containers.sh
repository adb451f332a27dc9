#!/usr/bin/env bash
# One master and two workers in containers, by plain kubeadm.
#
#   containers.sh up NAME IMAGE PARTS KUBECONFIG
#   containers.sh down NAME
set -euo pipefail
# shellcheck source=test/bench/kubeadm/steps.sh
source "$(dirname "$0")/steps.sh"

verb=${1:?up or down} name=${2:?the name of the cluster}
nodes=("$name-master-1" "$name-node-1" "$name-node-2") masters=1
label=io.slipway.bench=$name
boot_script=$(dirname "$0")/../../../internal/drivers/containers/scripts/boot.sh

on() { docker exec --interactive "$@"; }

# The parts are mounted.
deliver() { :; }

address_of() { docker inspect --format '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}' "$@"; }

# start_node uses the options of internal/drivers/containers/options.go, which has their reasons.
start_node() {
	docker run --detach --tty --name "$1" --hostname "$1" --network "$name" --label "$label" \
		--cap-add ALL --cap-drop SYS_RESOURCE --device /dev/kmsg --device-cgroup-rule 'a *:* rwm' \
		--security-opt seccomp=unconfined --security-opt apparmor=unconfined \
		--security-opt label=disable --security-opt systempaths=unconfined \
		--cgroupns private --tmpfs /run:exec --tmpfs /tmp:exec --volume /var \
		--env container=docker --stop-signal SIGRTMIN+3 --volume "$parts:/parts:ro" \
		--entrypoint sh "$image" -c "$(<"$boot_script")" boot node-is-up
	until [[ $(docker logs "$1") == *node-is-up* ]]; do
		docker top "$1" >/dev/null # fails if the node has stopped
		sleep 0.1
	done
}

up() {
	image=$1 parts=$2
	# Steps under way finish first, so that no container appears after `down` has looked.
	trap 'wait; exit 143' TERM
	docker network create --label "$label" "$name"
	together start_node "${nodes[@]}"
	mapfile -t addresses < <(address_of "${nodes[@]}")
	make_cluster "$3"
}

down() {
	docker ps --all --quiet --filter "label=$label" | xargs -r docker rm --force --volumes
	docker network ls --quiet --filter "label=$label" | xargs -r docker network rm
}

case $verb in
up) up "${@:3}" ;;
down) down ;;
*)
	echo "the first argument is up or down, not $verb" >&2
	exit 2
	;;
esac
