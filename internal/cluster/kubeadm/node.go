package kubeadm

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

// Node is what differs from one node to the next.
type Node struct {
	Name string
	// Addresses holds the primary address and, for dual stack, one of the other family.
	Addresses []netip.Addr
	// Taints are final: kubeadm adds none, not even to a master.
	Taints []corev1.Taint
	// KubeletArgs are flags for this node's kubelet. A layer's flag of the same name wins.
	KubeletArgs []v1beta4.Arg
	// PatchesDir is a folder of kubeadm patches on the node, if any.
	PatchesDir string
	SkipPhases []string
	// IgnorePreflightErrors adds to what the layers ignore.
	IgnorePreflightErrors []string
}

// Join says how a node enters the cluster.
type Join struct {
	// DiscoveryFile is the path, on the node, of a kubeconfig that holds the CA and the token.
	DiscoveryFile string
	ControlPlane  bool
}

// InitFile renders the file for kubeadm init on the first master.
func (c *Config) InitFile(n Node) ([]byte, error) {
	doc, err := c.nodeDocument(kindInit, n)
	if err != nil {
		return nil, err
	}
	doc.set("localAPIEndpoint", n.apiEndpoint())
	// Given no token, kubeadm makes one that lasts a day. Nobody uses it, so it expires at once.
	doc.set("bootstrapTokens", []any{object{"ttl": "1s"}})
	docs := overlay(c.docs)
	docs[kindInit] = doc
	return docs.stream(kindInit, kindCluster, kindKubelet, kindProxy)
}

// JoinFile renders the file for kubeadm join.
func (c *Config) JoinFile(n Node, j Join) ([]byte, error) {
	if j.DiscoveryFile == "" {
		return nil, fmt.Errorf("node %s has no discovery file to join with", n.Name)
	}
	doc, err := c.nodeDocument(kindJoin, n)
	if err != nil {
		return nil, err
	}
	doc.set("discovery.file.kubeConfigPath", j.DiscoveryFile)
	if j.ControlPlane {
		doc.set("controlPlane.localAPIEndpoint", n.apiEndpoint())
	}
	return object{kindJoin: doc}.stream(kindJoin)
}

// nodeDocument returns a copy of the init or join document, with the fields that both kinds share.
func (c *Config) nodeDocument(kind string, n Node) (object, error) {
	if n.Name == "" || len(n.Addresses) == 0 || slices.Contains(n.Addresses, netip.Addr{}) {
		return nil, errors.New("a node's kubeadm file needs its name and address")
	}
	var args []any
	for _, a := range n.KubeletArgs {
		args = append(args, arg(a.Name, a.Value))
	}
	var addresses []string
	for _, address := range n.Addresses {
		addresses = append(addresses, address.Unmap().String())
	}
	merged, _ := c.docs[kind].(object)
	doc := overlay(
		object{"nodeRegistration": object{"kubeletExtraArgs": args}},
		merged,
		object{"nodeRegistration": object{
			"name":                  n.Name,
			"taints":                taintList(n.Taints),
			"kubeletExtraArgs":      []any{arg("node-ip", strings.Join(addresses, ","))},
			"ignorePreflightErrors": listOf(n.IgnorePreflightErrors),
		}})

	const ignoredPath = "nodeRegistration.ignorePreflightErrors"
	switch ignored := doc.list(ignoredPath); {
	case len(ignored) == 0:
		doc.remove(ignoredPath)
	case slices.ContainsFunc(ignored, func(check any) bool { return strings.EqualFold(fmt.Sprint(check), "all") }):
		// kubeadm refuses "all" beside any other name.
		doc.set(ignoredPath, []any{"all"})
	}
	if n.PatchesDir != "" {
		doc.set("patches.directory", n.PatchesDir)
	}
	if len(n.SkipPhases) > 0 {
		doc.set("skipPhases", listOf(n.SkipPhases))
	}
	return doc, nil
}

func (n Node) apiEndpoint() object {
	return object{"advertiseAddress": n.Addresses[0].Unmap().String(), "bindPort": int64(pki.APIPort)}
}

func taintList(taints []corev1.Taint) []any {
	list := []any{}
	for _, t := range taints {
		taint := object{"key": t.Key, "effect": string(t.Effect)}
		if t.Value != "" {
			taint["value"] = t.Value
		}
		list = append(list, taint)
	}
	return list
}
