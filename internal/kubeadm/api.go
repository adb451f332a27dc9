// Package kubeadm checks, converts and merges kubeadm's five configuration kinds.
package kubeadm

import (
	"net/netip"
	"time"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	proxyv1alpha1 "k8s.io/kube-proxy/config/v1alpha1"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"
	"k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"

	"github.com/slipway/slipway/internal/kubeadm/pki"
)

// Problem is one fault in a document. Path starts with the kind.
type Problem struct {
	Line          int
	Path, Message string
}

// Overrides is one layer of documents. The zero value is empty.
type Overrides struct{}

// Settings are the values that come from the Clusterfile and the base image.
type Settings struct {
	ClusterName, KubernetesVersion, ImageRepository, EtcdTag, CoreDNSTag string
	Endpoint, PodSubnet, ServiceSubnet                                   string
	CertSANs                                                             []string
	CertificateValidity                                                  time.Duration
	ProxyMode                                                            string
	SharedKernel                                                         bool
	AuditPolicy                                                          string
}

// Config is the merged configuration of a cluster.
type Config struct {
	Cluster v1beta4.ClusterConfiguration
	Kubelet kubeletv1beta1.KubeletConfiguration
	Proxy   proxyv1alpha1.KubeProxyConfiguration
}

// Node is what differs from one node to the next.
type Node struct {
	Name                              string
	Address                           netip.Addr
	Taints                            []corev1.Taint
	KubeletArgs                       []v1beta4.Arg
	PatchesDir                        string
	SkipPhases, IgnorePreflightErrors []string
}

// Join says how a node enters the cluster.
type Join struct {
	DiscoveryFile string
	ControlPlane  bool
}

func Kinds() []string                                                     { panic("declared only") }
func Parse([]byte) (Overrides, error)                                     { panic("declared only") }
func (*Overrides) Add(doc *yaml.Node) []Problem                           { panic("declared only") }
func (Overrides) Subnets() (pod, service string)                          { panic("declared only") }
func (Overrides) Marshal() ([]byte, error)                                { panic("declared only") }
func Merge(s Settings, layers ...Overrides) (*Config, error)              { panic("declared only") }
func (*Config) DNSDomain() string                                         { panic("declared only") }
func (*Config) NodeMaskSize(ipv6 bool) int                                { panic("declared only") }
func (*Config) KubeletSets(field string) bool                             { panic("declared only") }
func (*Config) Digest() string                                            { panic("declared only") }
func (*Config) Registration(first bool) (taints []corev1.Taint, set bool) { panic("declared only") }
func (*Config) InitFile(Node) ([]byte, error)                             { panic("declared only") }
func (*Config) JoinFile(Node, Join) ([]byte, error)                       { panic("declared only") }
func (*Config) Master(nodeName string, addr netip.Addr) pki.Master        { panic("declared only") }
func (*Config) Authority() pki.Options                                    { panic("declared only") }
