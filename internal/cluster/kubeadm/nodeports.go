package kubeadm

import utilnet "k8s.io/apimachinery/pkg/util/net"

// NodePorts returns the range from which Services get their node ports.
func (c *Config) NodePorts() (first, last int) {
	first, last = 30000, 32767
	for _, arg := range c.Cluster.APIServer.ExtraArgs {
		if arg.Name != "service-node-port-range" {
			continue
		}
		// The API server refuses a range that does not parse.
		if ports, err := utilnet.ParsePortRange(arg.Value); err == nil && ports.Size > 0 {
			first, last = ports.Base, ports.Base+ports.Size-1
		}
	}
	return first, last
}
