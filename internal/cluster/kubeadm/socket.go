package kubeadm

import (
	"errors"
	"slices"
	"strings"
)

const (
	containerdSocket = "unix:///run/containerd/containerd.sock"
	dockerSocket     = "unix:///run/cri-dockerd.sock"
)

// CRISocket is where kubelet finds containerd, or cri-dockerd.
func CRISocket(docker bool) string {
	if docker {
		return dockerSocket
	}
	return containerdSocket
}

// socketRules guard every place that names the runtime's socket.
func socketRules(accepts ...string) []rule {
	var rules []rule
	for _, path := range []string{
		kindInit + ".nodeRegistration.criSocket", kindJoin + ".nodeRegistration.criSocket",
		kindKubelet + ".containerRuntimeEndpoint", kindKubelet + ".imageServiceEndpoint",
	} {
		rules = append(rules, ownField(path, whyRuntime, accepts...).by(canonicalSocket))
	}
	for _, flag := range []string{"container-runtime-endpoint", "image-service-endpoint"} {
		rules = slices.Concat(rules, ownKubeletFlag(ownFlag("", flag, whyRuntime, accepts...).by(canonicalSocket)))
	}
	return rules
}

// CheckSocketFlag refuses a kubelet flag that names another runtime's socket than the cluster's.
func CheckSocketFlag(name, value string, docker bool) error {
	return checkFlag(name, value, socketRules(CRISocket(docker)))
}

func checkFlag(name, value string, rules []rule) error {
	docs := object{}
	docs.set(kindJoin+".nodeRegistration.kubeletExtraArgs", []any{arg(name, value)})
	if problems := violations(docs, nil, rules); len(problems) > 0 {
		return errors.New(problems[0].Message)
	}
	return nil
}

func canonicalSocket(socket string) string {
	return strings.TrimPrefix(strings.TrimPrefix(socket, "unix://"), "/var")
}
