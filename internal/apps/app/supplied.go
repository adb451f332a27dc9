package app

import (
	"strings"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// Each variable that does not start with SLIPWAY_ is the name that images and hooks made for sealos or sealer use.

// ClusterEnv returns the variables that describe a cluster, and those that its Clusterfile gives to host.
func ClusterEnv(file *clusterfile.Clusterfile, host clusterfile.Host, kubernetes string, secrets clusterfile.Env) Env {
	return Env{Given: host.Env, Secrets: secrets, Supplied: clusterfile.Env{
		"SLIPWAY_CLUSTER":        file.Metadata.Name,
		"SLIPWAY_POD_SUBNET":     file.Spec.Network.PodSubnet,
		"SLIPWAY_SERVICE_SUBNET": file.Spec.Network.ServiceSubnet,
		"SLIPWAY_KUBE_VERSION":   kubernetes, "SEALOS_SYS_KUBE_VERSION": kubernetes,
	}}
}

// DescribeNode adds the variables that describe a node to a ClusterEnv.
func (e Env) DescribeNode(name, address string, roles []clusterfile.Role) {
	var names []string
	for _, role := range roles {
		names = append(names, string(role))
	}
	list := strings.Join(names, ",")
	e.Supplied["SLIPWAY_NODE"] = name
	e.Supplied["SLIPWAY_NODE_IP"], e.Supplied["HostIP"] = address, address
	e.Supplied["SLIPWAY_ROLES"], e.Supplied["SEALOS_SYS_RUN_MODE"] = list, list
}

// DescribeStandIn is DescribeNode for a node that is not known yet.
func (e Env) DescribeStandIn(roles []clusterfile.Role) { e.DescribeNode("node", "192.0.2.1", roles) }
