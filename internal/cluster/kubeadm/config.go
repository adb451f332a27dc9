package kubeadm

import (
	"net/netip"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	proxyv1alpha1 "k8s.io/kube-proxy/config/v1alpha1"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"
	"k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

// Config is the merged configuration of a cluster. Its methods are safe for concurrent use.
type Config struct {
	// Cluster, Kubelet and Proxy are views for reading: files are rendered from the raw documents.
	// A field that no layer sets is zero here, not upstream's default.
	Cluster v1beta4.ClusterConfiguration
	Kubelet kubeletv1beta1.KubeletConfiguration
	Proxy   proxyv1alpha1.KubeProxyConfiguration

	init   v1beta4.InitConfiguration
	join   v1beta4.JoinConfiguration
	docs   object // the defaults and the layers
	given  object // the layers alone
	files  []ServerFile
	minor  uint
	digest string
}

// DNSDomain returns the cluster's DNS domain.
func (c *Config) DNSDomain() string { return c.Cluster.Networking.DNSDomain }

// KubeletSets reports whether a layer, not our defaults, set a top-level field of KubeletConfiguration.
func (c *Config) KubeletSets(field string) bool {
	_, ok := c.given.get(kindKubelet + "." + field)
	return ok
}

// SetsSigning reports whether the controller manager is told how to sign certificates.
func (c *Config) SetsSigning() bool {
	return slices.ContainsFunc(c.Cluster.ControllerManager.ExtraArgs, func(arg v1beta4.Arg) bool {
		return strings.HasPrefix(arg.Name, "cluster-signing-")
	})
}

// KubeletRootDir returns the kubelet's folder, of the first master or of every other node.
func (c *Config) KubeletRootDir(first bool) string {
	kind := kindJoin
	if first {
		kind = kindInit
	}
	dirs := c.docs.flag(kind+".nodeRegistration.kubeletExtraArgs", "root-dir")
	if len(dirs) == 0 || dirs[len(dirs)-1] == "" {
		return "/var/lib/kubelet"
	}
	return path.Join("/", dirs[len(dirs)-1]) // systemd starts the kubelet in /
}

// Digest identifies the cluster-wide part: the cluster, kubelet and kube-proxy documents.
// Key order, comments and API versions in the layers do not change it.
func (c *Config) Digest() string { return c.digest }

// Registration returns the taints in nodeRegistration, of InitConfiguration for the first master
// and of JoinConfiguration for every other node. An explicit empty list counts as set.
func (c *Config) Registration(first bool) (taints []corev1.Taint, set bool) {
	taints = c.join.NodeRegistration.Taints
	if first {
		taints = c.init.NodeRegistration.Taints
	}
	return slices.Clone(taints), taints != nil
}

// Authority returns the options for the CAs of a new cluster.
func (c *Config) Authority() pki.Options {
	o := pki.Options{
		Algorithm:    pki.Algorithm(c.Cluster.EncryptionAlgorithm),
		LeafValidity: c.Cluster.CertificateValidityPeriod.Duration,
		ExternalEtcd: c.ExternalEtcd() != nil,
	}
	if validity := c.Cluster.CACertificateValidityPeriod; validity != nil {
		o.CAValidity = validity.Duration
	}
	return o
}

// Master describes the certificates that kubeadm expects on a master with the given addresses,
// primary first.
func (c *Config) Master(nodeName string, addresses []netip.Addr) pki.Master {
	services, _ := parseSubnets(c.Cluster.Networking.ServiceSubnet) // Merge has checked it
	m := pki.Master{
		ClusterName:              c.Cluster.ClusterName,
		NodeName:                 nodeName,
		Endpoint:                 c.Cluster.ControlPlaneEndpoint,
		APIServerSANs:            slices.Clone(c.Cluster.APIServer.CertSANs),
		ExternalEtcd:             c.ExternalEtcd() != nil,
		ServiceSubnet:            services[0],
		DNSDomain:                c.DNSDomain(),
		Validity:                 c.Cluster.CertificateValidityPeriod.Duration,
		Algorithm:                pki.Algorithm(c.Cluster.EncryptionAlgorithm),
		KubeletClientBoundByName: c.minor >= kubeletClientBindingMinor,
	}
	if len(addresses) > 0 {
		m.Address, m.OtherAddresses = addresses[0], slices.Clone(addresses[1:])
	}
	if local := c.Cluster.Etcd.Local; local != nil {
		m.EtcdServerSANs, m.EtcdPeerSANs = slices.Clone(local.ServerCertSANs), slices.Clone(local.PeerCertSANs)
	}
	return m
}
