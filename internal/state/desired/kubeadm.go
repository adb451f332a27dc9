package desired

import (
	"cmp"
	"path"
	"slices"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Kernels are the cluster-wide settings that follow from the nodes' kernels.
type Kernels struct {
	ProxyMode string
	Shared    bool
}

// MergeKubeadm lays the user's kubeadm documents over the base's and over our defaults.
func (c *Cluster) MergeKubeadm(kernels Kernels, hardened bool) (*kubeadm.Config, error) {
	file, from := c.File, c.Base
	spec := file.Spec
	settings := kubeadm.Settings{
		ClusterName:         file.Metadata.Name,
		KubernetesVersion:   from.Versions.Kubernetes,
		ImageRepository:     from.Repository,
		EtcdTag:             from.Image(base.Etcd).Tag,
		CoreDNSTag:          from.Image(base.CoreDNS).Tag,
		Endpoint:            cmp.Or(spec.API.Endpoint, install.APIEndpoint),
		PodSubnet:           spec.Network.PodSubnet,
		ServiceSubnet:       spec.Network.ServiceSubnet,
		CertSANs:            append([]string{"localhost", "127.0.0.1", "::1"}, spec.API.CertSANs...),
		CertificateValidity: spec.PKI.Validity.Duration(),
		ProxyMode:           kernels.ProxyMode,
		SharedKernel:        kernels.Shared,
		Docker:              c.UsesDocker(),
	}
	if spec.API.VIP.IsValid() {
		settings.CertSANs = append(settings.CertSANs, spec.API.VIP.String())
	}
	if spec.API.FloatingIP.IsValid() {
		settings.CertSANs = append(settings.CertSANs, spec.API.FloatingIP.String())
	}
	if slices.ContainsFunc(file.Hosts(), func(h clusterfile.Host) bool { return h.Container != nil }) {
		settings.SharedKernel = true
	}
	const auditPolicy = "audit-policy.yml"
	if _, found := from.File("statics/" + auditPolicy); found {
		settings.AuditPolicy = path.Join(install.StaticsDir, auditPolicy)
	}
	if hardened {
		settings.Hardening = c.hardening()
	}

	ofUser, err := kubeadm.Parse(file.Kubeadm())
	if err != nil {
		return nil, err
	}
	return kubeadm.Merge(settings, c.ofBase, ofUser)
}

func baseOverrides(from *base.Base) (kubeadm.Overrides, error) {
	file, found := from.File("etc/kubeadm.yml")
	if !found {
		return kubeadm.Overrides{}, nil
	}
	content, err := readAll(file.Open)
	if err != nil {
		return kubeadm.Overrides{}, err
	}
	return kubeadm.Parse(content)
}
