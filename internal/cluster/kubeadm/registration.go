package kubeadm

import "strings"

// NodeLabels returns the labels in the user's node-labels flag, of InitConfiguration for the first
// master and of JoinConfiguration for every other node. kubelet sets them only on a Node that it
// creates itself, and Slipway creates each ahead of it.
func (c *Config) NodeLabels(first bool) map[string]string {
	args := c.join.NodeRegistration.KubeletExtraArgs
	if first {
		args = c.init.NodeRegistration.KubeletExtraArgs
	}
	labels := map[string]string{}
	for _, arg := range args {
		if arg.Name != "node-labels" {
			continue
		}
		for pair := range strings.SplitSeq(arg.Value, ",") {
			if key, value, _ := strings.Cut(pair, "="); strings.TrimSpace(key) != "" {
				labels[strings.TrimSpace(key)] = strings.TrimSpace(value)
			}
		}
	}
	return labels
}
