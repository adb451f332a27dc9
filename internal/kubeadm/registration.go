package kubeadm

import (
	"strings"

	"k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"
)

func (c *Config) kubeletArgs(first bool) []v1beta4.Arg {
	if first {
		return c.init.NodeRegistration.KubeletExtraArgs
	}
	return c.join.NodeRegistration.KubeletExtraArgs
}

// SelfRegistration returns what the user's kubelet flags would put on a Node. kubelet does so only
// on a Node that it creates itself, and Slipway creates each ahead of it.
func (c *Config) SelfRegistration(first bool) (labels map[string]string, providerID string) {
	labels, providerID = map[string]string{}, c.Kubelet.ProviderID
	for _, arg := range c.kubeletArgs(first) {
		switch arg.Name {
		case "provider-id":
			providerID = arg.Value
		case "node-labels":
			for pair := range strings.SplitSeq(arg.Value, ",") {
				if key, value, _ := strings.Cut(pair, "="); strings.TrimSpace(key) != "" {
					labels[strings.TrimSpace(key)] = strings.TrimSpace(value)
				}
			}
		}
	}
	return labels, providerID
}
