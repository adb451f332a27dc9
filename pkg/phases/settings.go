package phases

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// kernelTraits are the cluster-wide settings that follow from the nodes' kernels.
type kernelTraits struct {
	proxyMode string
	shared    bool
}

// traitsOf picks the best proxy mode that every kernel can run. A running cluster keeps its own.
func traitsOf(state *run.Cluster, previous *records.Record, from *base.Base) kernelTraits {
	if previous != nil && state.Leader.Established() {
		return kernelTraits{previous.ProxyMode, previous.SharedKernel}
	}
	anyNode := func(test func(*facts.Facts) bool) bool {
		return slices.ContainsFunc(state.Members, func(m *run.Member) bool { return m.Facts != nil && test(m.Facts) })
	}
	traits := kernelTraits{proxyMode: from.ProxyModes[0], shared: anyNode(func(f *facts.Facts) bool { return f.SharedKernel })}
	for _, mode := range from.ProxyModes {
		if !anyNode(func(f *facts.Facts) bool { return proxyModeNeeds(state, f, mode) != "" }) {
			traits.proxyMode = mode
			break
		}
	}
	return traits
}

// runtimeOf reads the registries' passwords, from wherever the Clusterfile says they are.
func runtimeOf(file *clusterfile.Clusterfile) (install.Runtime, error) {
	runtime := install.Runtime{ContainerRuntime: file.Spec.ContainerRuntime, Registries: slices.Clone(file.Spec.Registries)}
	var problems []error
	for i := range runtime.Registries {
		registry := &runtime.Registries[i]
		var err error
		if registry.Password, err = registry.Secret(); err == nil && registry.Username != "" && registry.Password == "" {
			err = fmt.Errorf("registry %s has a username and no password: set password, passwordEnv or passwordFile", registry.Host)
		}
		problems = append(problems, err)
	}
	return runtime, errors.Join(problems...)
}

// mergeKubeadm lays the user's kubeadm documents over the base's and over our defaults.
func mergeKubeadm(file *clusterfile.Clusterfile, from *base.Base, kernel kernelTraits) (*kubeadm.Config, error) {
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
		ProxyMode:           kernel.proxyMode,
		SharedKernel:        kernel.shared,
		Docker:              usesDocker(file),
	}
	if spec.API.VIP.IsValid() {
		settings.CertSANs = append(settings.CertSANs, spec.API.VIP.String())
	}
	if slices.ContainsFunc(file.Hosts(), func(h clusterfile.Host) bool { return h.Container != nil }) {
		settings.SharedKernel = true
	}
	const auditPolicy = "audit-policy.yml"
	if _, found := from.File("statics/" + auditPolicy); found {
		settings.AuditPolicy = path.Join(install.StaticsDir, auditPolicy)
	}

	ofBase, err := baseOverrides(from)
	if err != nil {
		return nil, fmt.Errorf("etc/kubeadm.yml of %s: %w", from.Name, err)
	}
	ofUser, err := kubeadm.Parse(file.Kubeadm())
	if err != nil {
		return nil, err
	}
	return kubeadm.Merge(settings, ofBase, ofUser)
}

func baseOverrides(from *base.Base) (kubeadm.Overrides, error) {
	file, found := from.File("etc/kubeadm.yml")
	if !found {
		return kubeadm.Overrides{}, nil
	}
	reader, err := file.Open()
	if err != nil {
		return kubeadm.Overrides{}, err
	}
	content, err := io.ReadAll(reader)
	if err = errors.Join(err, reader.Close()); err != nil {
		return kubeadm.Overrides{}, err
	}
	return kubeadm.Parse(content)
}
