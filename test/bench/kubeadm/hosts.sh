# shellcheck shell=bash
# Connects to the lab's SSH hosts, for a script whose arguments are PARTS KUBECONFIG MASTERS ADDRESS...
# The first MASTERS addresses are masters.
# shellcheck source=test/bench/kubeadm/steps.sh
source "$(dirname "$0")/steps.sh"

parts=$1 masters=$3 nodes=("${@:4}") addresses=("${@:4}")
state=$(mktemp -d)
options=(-F /dev/null -i "$LAB_SSH_KEY" -o User=root -o BatchMode=yes -o LogLevel=error
	-o StrictHostKeyChecking=accept-new -o "UserKnownHostsFile=$state/known_hosts" -o "ControlPath=$state/%h")

# connect opens the one connection that all commands for a host share.
connect() { ssh "${options[@]}" -MNf "$1" >/dev/null 2>&1; }
disconnect() { ssh "${options[@]}" -O exit "$1" 2>/dev/null; }

on() {
	local words=("${@:2}")
	# shellcheck disable=SC2029 # quoted here for the host's shell
	ssh "${options[@]}" "$1" "${words[*]@Q}"
}

# copy NODE FOLDER FILE...
copy() (
	cd "$parts/$2" || exit
	scp "${options[@]}" -pr "${@:3}" "$1:/parts/$2/"
)

trap 'together disconnect "${nodes[@]}" || true; rm -r "$state"' EXIT
together connect "${nodes[@]}"
