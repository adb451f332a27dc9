package kubeadm

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

//go:embed defaults.yaml
var defaultsYAML string

// Settings are the values that come from the Clusterfile and the base image.
type Settings struct {
	ClusterName, KubernetesVersion string
	// ImageRepository, EtcdTag and CoreDNSTag name the system images. Empty means kubeadm's own.
	ImageRepository, EtcdTag, CoreDNSTag string
	// Endpoint is the API endpoint as host:port: the name that leads to the masters on every
	// node, or an outside balancer.
	Endpoint string
	// PodSubnet and ServiceSubnet each hold one subnet, or one of each family with a comma between.
	PodSubnet, ServiceSubnet string
	// CertSANs are further names and addresses of the API server.
	CertSANs []string
	// CertificateValidity is the life of a leaf certificate. Zero means pki.DefaultValidity.
	CertificateValidity time.Duration
	// ProxyMode is kube-proxy's mode unless a layer sets one.
	ProxyMode string
	// SharedKernel says that some node is a container, so kube-proxy must leave the host-wide
	// conntrack limit alone.
	SharedKernel bool
	// Docker says that kubelet speaks to cri-dockerd, not to containerd.
	Docker bool
	// AuditPolicy is the path, on the masters, of the base image's audit policy, if it has one.
	AuditPolicy string
	// Hardening is nil for a running cluster that has yet to get the safe defaults.
	Hardening *Hardening
}

// complete checks s, and returns it with its defaults and in kubeadm's spelling.
func (s Settings) complete() (Settings, error) {
	var faults []error
	if s.ClusterName == "" {
		faults = append(faults, errors.New("the cluster has no name"))
	}
	if host, port, err := net.SplitHostPort(s.Endpoint); err != nil || host == "" || port == "" {
		faults = append(faults, fmt.Errorf("the API endpoint %q is not host:port", s.Endpoint))
	}
	for _, subnets := range []string{s.PodSubnet, s.ServiceSubnet} {
		if _, ok := parseSubnets(subnets); !ok {
			faults = append(faults, fmt.Errorf("%q is not a subnet, or one of each family", subnets))
		}
	}
	s.CertSANs = slices.Clone(s.CertSANs)
	for i, name := range s.CertSANs {
		if s.CertSANs[i] = strings.ToLower(name); !pki.IsName(s.CertSANs[i]) {
			faults = append(faults, fmt.Errorf("the certificate name %q is neither an IP address nor a DNS name", name))
		}
	}
	if s.CertificateValidity < 0 {
		faults = append(faults, fmt.Errorf("the certificate validity %s is negative", s.CertificateValidity))
	}

	s.KubernetesVersion = canonicalVersion(s.KubernetesVersion)
	s.Endpoint = strings.ToLower(s.Endpoint)
	s.PodSubnet, s.ServiceSubnet = canonicalSubnets(s.PodSubnet), canonicalSubnets(s.ServiceSubnet)
	s.ImageRepository = cmp.Or(s.ImageRepository, v1beta4.DefaultImageRepository)
	s.CertificateValidity = cmp.Or(s.CertificateValidity, pki.DefaultValidity)
	return s, errors.Join(faults...)
}

// defaults returns the lowest layer: the embedded files and the values of s.
func (s Settings) defaults() (object, error) {
	base, err := Parse([]byte(defaultsYAML))
	if err != nil {
		return nil, fmt.Errorf("read the built-in kubeadm defaults: %w", err)
	}
	own := object{}
	for path, value := range map[string]string{
		kindCluster + ".clusterName":               s.ClusterName,
		kindCluster + ".kubernetesVersion":         s.KubernetesVersion,
		kindCluster + ".controlPlaneEndpoint":      s.Endpoint,
		kindCluster + ".certificateValidityPeriod": s.CertificateValidity.String(),
		kindCluster + ".imageRepository":           s.ImageRepository,
		kindCluster + ".etcd.local.imageTag":       s.EtcdTag,
		kindCluster + ".dns.imageTag":              s.CoreDNSTag,
		kindCluster + ".networking.podSubnet":      s.PodSubnet,
		kindCluster + ".networking.serviceSubnet":  s.ServiceSubnet,
		kindInit + ".nodeRegistration.criSocket":   CRISocket(s.Docker),
		kindJoin + ".nodeRegistration.criSocket":   CRISocket(s.Docker),
		kindKubelet + ".containerRuntimeEndpoint":  CRISocket(s.Docker),
		kindProxy + ".clusterCIDR":                 s.PodSubnet,
		kindProxy + ".mode":                        s.ProxyMode,
	} {
		if value != "" {
			own.set(path, value)
		}
	}
	if len(s.CertSANs) > 0 {
		own.set(kindCluster+".apiServer.certSANs", listOf(s.CertSANs))
	}
	// The controller manager and the scheduler stay on 127.0.0.1, which an IPv6-only host has too.
	if services, _ := parseSubnets(s.ServiceSubnet); services[0].Addr().Is6() {
		own.set(kindProxy+".bindAddress", "::")
		own.set(apiServerArgs, []any{arg("bind-address", "::")})
	}
	if s.SharedKernel {
		own.set(kindProxy+".conntrack.maxPerCore", int64(0))
		// So few nodes gain nothing by batching changes for the usual second.
		for _, mode := range []string{"iptables", "nftables"} {
			own.set(kindProxy+"."+mode+".minSyncPeriod", "100ms")
		}
	}
	if s.AuditPolicy == "" {
		return overlay(base.docs, own), nil
	}
	own.set(apiServerArgs, append(own.list(apiServerArgs), arg(auditPolicyFlag, s.AuditPolicy)))
	own.set(apiServerVolumes, []any{auditPolicyVolume(s.AuditPolicy)})
	return overlay(base.docs, builtIn("audit-log.yaml"), own), nil
}
