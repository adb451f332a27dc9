package pki

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"
)

// AdminGroup is the one that kubeadm binds to the role cluster-admin.
const AdminGroup = "kubeadm:cluster-admins"

// Master describes the certificates and kubeconfigs of one control-plane node.
type Master struct {
	ClusterName, NodeName string
	Address               netip.Addr
	// OtherAddresses are further names in the certificates, such as that of the second IP family.
	OtherAddresses []netip.Addr
	// ExternalEtcd leaves out all that the etcd CA would sign, whose paths the user may have taken.
	ExternalEtcd bool
	// Endpoint is the cluster's API endpoint as host:port.
	Endpoint string
	// Names and addresses beyond those that kubeadm always includes.
	APIServerSANs, EtcdServerSANs, EtcdPeerSANs []string
	// ServiceSubnet is the first service subnet, which holds the API's own Service address.
	ServiceSubnet netip.Prefix
	DNSDomain     string
	// Validity is the life of a new leaf. Zero means DefaultValidity.
	Validity  time.Duration
	Algorithm Algorithm
	// KubeletClientBoundByName says that kubeadm grants the API server's kubelet client its rights
	// by user name, as it does from 1.37. Before that, the certificate needs the admin group.
	KubeletClientBoundByName bool
}

// credential is a leaf and where it is kept: in a kubeconfig when it has a server, and otherwise
// in a certificate file and a key file.
type credential struct {
	name   string
	server string
	leaf   leaf
}

func (c credential) paths() []string {
	if c.server != "" {
		return []string{c.name}
	}
	return []string{c.name + certSuffix, c.name + keySuffix}
}

func (m Master) credentials() []credential {
	endpointHost, _, _ := net.SplitHostPort(m.Endpoint) // validate reports a bad one
	own := []string{m.NodeName, m.Address.String()}
	for _, address := range m.OtherAddresses {
		own = append(own, address.String())
	}
	apiServer := leaf{
		ca:         clusterCA,
		commonName: "kube-apiserver",
		usages:     []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		names: slices.Concat(own, []string{
			endpointHost, m.ServiceSubnet.Masked().Addr().Next().String(),
			"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + m.DNSDomain,
		}, m.APIServerSANs),
	}
	etcdMember := func(extraNames []string) leaf {
		return leaf{
			ca:         etcdCA,
			commonName: m.NodeName,
			usages:     []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
			names:      slices.Concat(own, []string{"localhost", "127.0.0.1", "::1"}, extraNames),
		}
	}
	kubeletClient := clientLeaf(clusterCA, "kube-apiserver-kubelet-client")
	if !m.KubeletClientBoundByName {
		kubeletClient.groups = []string{AdminGroup}
	}

	// A master's own components use its own API server, which an upgrade never leaves older than they are.
	shared := "https://" + m.Endpoint
	local := "https://" + netip.AddrPortFrom(m.Address.Unmap(), APIPort).String()
	all := []credential{
		{name: apiServerName, leaf: apiServer},
		{name: "pki/apiserver-kubelet-client", leaf: kubeletClient},
		{name: "pki/apiserver-etcd-client", leaf: clientLeaf(etcdCA, "kube-apiserver-etcd-client")},
		{name: "pki/front-proxy-client", leaf: clientLeaf(frontProxyCA, "front-proxy-client")},
		{name: "pki/etcd/server", leaf: etcdMember(m.EtcdServerSANs)},
		{name: "pki/etcd/peer", leaf: etcdMember(m.EtcdPeerSANs)},
		{name: "pki/etcd/healthcheck-client", leaf: clientLeaf(etcdCA, "kube-etcd-healthcheck-client")},
		{name: "admin.conf", server: shared, leaf: clientLeaf(clusterCA, "kubernetes-admin", AdminGroup)},
		{name: "super-admin.conf", server: shared, leaf: clientLeaf(clusterCA, "kubernetes-super-admin", "system:masters")},
		{name: "controller-manager.conf", server: local, leaf: clientLeaf(clusterCA, "system:kube-controller-manager")},
		{name: "scheduler.conf", server: local, leaf: clientLeaf(clusterCA, "system:kube-scheduler")},
		{name: kubeletConf, server: local, leaf: clientLeaf(clusterCA, "system:node:"+m.NodeName, "system:nodes")},
	}
	return slices.DeleteFunc(all, func(c credential) bool { return m.ExternalEtcd && c.leaf.ca == etcdCA })
}

func (m Master) validate() error {
	host, port, err := net.SplitHostPort(m.Endpoint)
	switch {
	case err != nil || host == "" || port == "":
		return fmt.Errorf("the API endpoint %q is not host:port", m.Endpoint)
	case m.ClusterName == "" || m.NodeName == "" || m.DNSDomain == "":
		return errors.New("the cluster name, node name and DNS domain are all needed")
	case !m.Address.IsValid() || slices.Contains(m.OtherAddresses, netip.Addr{}):
		return errors.New("the node has no address")
	case !m.ServiceSubnet.IsValid():
		return errors.New("the service subnet is not set")
	case slices.Contains(slices.Concat(m.APIServerSANs, m.EtcdServerSANs, m.EtcdPeerSANs), ""):
		return errors.New("a certificate name is empty")
	}
	return nil
}

// IssueMaster returns the files that must be written to a master which now has existing: those
// that StaleMaster lists. It returns none when the master is up to date.
func (a *Authority) IssueMaster(spec Master, existing Files) (Files, error) {
	if err := spec.validate(); err != nil {
		return nil, fmt.Errorf("issue certificates for %q: %w", spec.NodeName, err)
	}
	files := Files{}
	for _, c := range a.stale(spec, existing) {
		if moved, ok := moveRotated(c, existing[c.name]); ok {
			files[c.name] = moved
			continue
		}
		certPEM, keyPEM, err := a.issue(c.leaf, spec.Algorithm, cmp.Or(spec.Validity, DefaultValidity))
		if err != nil {
			return nil, fmt.Errorf("issue %s: %w", c.name, err)
		}
		if c.server == "" {
			files[c.name+certSuffix], files[c.name+keySuffix] = certPEM, keyPEM
		} else if files[c.name], err = a.kubeconfig(spec.ClusterName, c, certPEM, keyPEM); err != nil {
			return nil, fmt.Errorf("issue %s: %w", c.name, err)
		}
	}
	return files, nil
}

// StaleMaster lists, sorted, the files of each leaf and kubeconfig that is absent, damaged, expired,
// signed by another CA, apart from its key, or made for other names or another server.
// A kubelet.conf that uses the kubelet's rotated certificate is stale only by its server.
func (a *Authority) StaleMaster(spec Master, existing Files) []string {
	var paths []string
	for _, c := range a.stale(spec, existing) {
		paths = append(paths, c.paths()...)
	}
	slices.Sort(paths)
	return paths
}

func (a *Authority) stale(spec Master, existing Files) []credential {
	return slices.DeleteFunc(spec.credentials(), func(c credential) bool {
		if c.server != "" {
			return a.kubeconfigSatisfies(c, existing[c.name])
		}
		return a.satisfies(c.leaf, existing[c.name+certSuffix], existing[c.name+keySuffix])
	})
}
