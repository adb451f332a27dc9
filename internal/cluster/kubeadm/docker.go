package kubeadm

import "strings"

// suitDocker keeps exec and attach working with cri-dockerd. From 1.36, the API server leaves WebSockets to kubelet,
// which takes the scheme-less address of cri-dockerd's streams for HTTPS (Mirantis/cri-dockerd#569).
// A user who sets the gate has the last word.
func suitDocker(docs object, docker bool, minor uint) {
	const flag, gate, since = "feature-gates", "ExtendWebSocketsToKubelet", 36
	if !docker || minor < since || strings.Contains(strings.Join(docs.flag(apiServerArgs, flag), ","), gate) {
		return
	}
	// The API server adds up the gates of a repeated flag.
	docs.add(apiServerArgs, arg(flag, gate+"=false"))
}
