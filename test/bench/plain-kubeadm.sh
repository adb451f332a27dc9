#!/usr/bin/env bash
# The benchmark's baseline: one master and two workers in containers, by plain kubeadm steps.
#
#   plain-kubeadm.sh up NAME IMAGE PARTS KUBECONFIG
#   plain-kubeadm.sh down NAME
#
# PARTS is the folder that parts.go fills. An IMAGE that already has kubeadm is taken to hold all
# programs and system images.
set -euo pipefail

verb=${1:?up or down} name=${2:?the name of the cluster}
nodes=("$name-master-1" "$name-node-1" "$name-node-2")
master=${nodes[0]}
label=io.slipway.bench=$name
pod_subnet=10.244.0.0/16 service_subnet=10.96.0.0/12
boot_script=$(dirname "$0")/../../pkg/infradriver/scripts/boot.sh

# together FUNCTION ARG... calls FUNCTION once for each ARG, all at the same time.
together() {
	local arg pid pids=() status=0
	for arg in "${@:2}"; do
		"$1" "$arg" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid" || status=$?; done
	return "$status"
}

# on NODE COMMAND... runs a command in a node, with the caller's input.
on() { docker exec --interactive "$@"; }

# put NODE FILE writes the caller's input to a file in a node.
put() { on "$1" install -D -m 644 /dev/stdin "$2"; }

address_of() { docker inspect --format '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}' "$@"; }

# start_node uses the options of pkg/infradriver/container_options.go, which has their reasons.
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

install_programs() {
	on "$1" sh -eu <<-'EOF'
		cd /parts
		mkdir -p /opt/cni/bin /opt/slipway/bin /etc/containerd /etc/kubernetes/manifests
		(cd bin && cp kubeadm kubelet containerd containerd-shim-runc-v2 ctr runc /usr/local/bin/)
		(cd cni && cp ptp host-local loopback portmap /opt/cni/bin/)
		cp bin/nft bin/conntrack /opt/slipway/bin/
		cp -r tools /opt/slipway/
		cp containerd.toml /etc/containerd/config.toml
		cp assets/containerd.service assets/kubelet.service /etc/systemd/system/
		systemctl enable --quiet containerd.service kubelet.service
		systemctl start containerd.service
	EOF
}

import_image() {
	docker exec "$node" ctr --namespace k8s.io images import --local --discard-unpacked-layers "/parts/images/$1.tar"
}

# configure_network gives node number N the pods 10.244.N.0/24, and routes to those of the others.
configure_network() {
	local i own routes=
	for i in "${!nodes[@]}"; do
		if [[ ${nodes[i]} == "$1" ]]; then
			own=$i
		else
			routes+="ip route add 10.244.$i.0/24 via ${addresses[i]};"
		fi
	done
	put "$1" /etc/cni/net.d/10-pods.conflist <<-EOF
		{"cniVersion": "1.0.0", "name": "pods", "plugins": [
		  {"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.244.$own.0/24", "routes": [{"dst": "0.0.0.0/0"}]}},
		  {"type": "portmap", "backend": "nftables", "capabilities": {"portMappings": true}}
		]}
	EOF
	on "$1" sh -eu <<-EOF
		echo 1 >/proc/sys/net/ipv4/ip_forward
		$routes
		# The kubelet unit needs this folder.
		mkdir -p /etc/slipway/kubelet.d
		# Docker's resolver is on loopback, where CoreDNS would find itself.
		echo nameserver ${addresses[own]} >/etc/pod-resolv.conf
		# Without the second chain, a CoreDNS that starts before kube-proxy waits out a time-out.
		/opt/slipway/bin/nft -f - <<RULES
		table ip pods {
		  chain outward {
		    type nat hook postrouting priority 100
		    ip saddr $pod_subnet ip daddr != $pod_subnet masquerade
		  }
		  chain unserved {
		    type filter hook forward priority 0
		    ip daddr $service_subnet meta l4proto tcp reject with tcp reset
		    ip daddr $service_subnet reject
		  }
		}
		RULES
	EOF
}

prepare_node() {
	local node=$1 images=(pause kube-proxy coredns)
	[[ $node != "$master" ]] || images+=(etcd kube-apiserver kube-controller-manager kube-scheduler)
	if ! docker exec "$node" test -x /usr/local/bin/kubeadm; then
		install_programs "$node"
		together import_image "${images[@]}"
	fi
	configure_network "$node"
}

# init_master leaves kubeadm its defaults, but for what these images and container nodes need.
init_master() {
	local repository kubernetes etcd coredns
	read -r repository kubernetes etcd coredns <"$parts/versions"
	put "$master" /etc/kubeadm.yaml <<-EOF
		apiVersion: kubeadm.k8s.io/v1beta4
		kind: InitConfiguration
		nodeRegistration: {imagePullPolicy: Never}
		---
		apiVersion: kubeadm.k8s.io/v1beta4
		kind: ClusterConfiguration
		kubernetesVersion: $kubernetes
		imageRepository: $repository
		etcd: {local: {imageTag: "$etcd"}}
		dns: {imageTag: "$coredns"}
		networking: {podSubnet: $pod_subnet, serviceSubnet: $service_subnet}
		---
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		resolvConf: /etc/pod-resolv.conf
		failSwapOn: false
		failCgroupV1: false
		imageGCHighThresholdPercent: 100
		evictionHard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%, imagefs.inodesFree: 0%}
		---
		apiVersion: kubeproxy.config.k8s.io/v1alpha1
		kind: KubeProxyConfiguration
		mode: nftables
		conntrack: {maxPerCore: 0}
	EOF
	kubeadm_on "$master" init --config /etc/kubeadm.yaml
}

# kubeadm_on skips one check, which needs the kernel's configuration: a container cannot read it.
kubeadm_on() {
	docker exec --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/slipway/bin \
		"$1" kubeadm "${@:2}" --ignore-preflight-errors SystemVerification
}

# set_up_node lets the master go on to kubeadm while the workers are still being prepared.
set_up_node() {
	prepare_node "$1"
	[[ $1 != "$master" ]] || init_master
}

join_worker() {
	put "$1" /etc/kubeadm.yaml <<-EOF
		apiVersion: kubeadm.k8s.io/v1beta4
		kind: JoinConfiguration
		nodeRegistration: {imagePullPolicy: Never}
		discovery:
		  bootstrapToken: {apiServerEndpoint: "$endpoint", token: "$token", caCertHashes: ["$ca_hash"]}
	EOF
	kubeadm_on "$1" join --config /etc/kubeadm.yaml
}

up() {
	image=$1 parts=$2
	# Steps under way finish first, so that no container appears after `down` has looked.
	trap 'wait; exit 143' TERM
	docker network create --label "$label" "$name"
	together start_node "${nodes[@]}"
	mapfile -t addresses < <(address_of "${nodes[@]}")
	together set_up_node "${nodes[@]}"
	read -r _ _ endpoint _ token _ ca_hash < <(docker exec "$master" kubeadm token create --print-join-command)
	together join_worker "${nodes[@]:1}"
	docker exec "$master" cat /etc/kubernetes/admin.conf >"$3"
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
