package phases

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/install"
	"github.com/slipway/slipway/internal/kubeadm"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Check finds the images and judges the Clusterfile against them, on the operator's side.
func Check() Phase {
	return Phase{
		Name: "Check",
		Left: func(ctx context.Context, task *Task) ([]string, error) { return nil, check(ctx, task.inner()) },
	}
}

func check(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	if err := state.Bases.Choose(state.File.Spec.Image); err != nil {
		return err
	}
	from, err := state.Bases.Any(ctx, task)
	if err != nil {
		return err
	}
	if state.Kubeadm, err = mergeKubeadm(state.File, from); err != nil {
		return run.Invalid{Err: err}
	}

	var problems run.Problems
	hosts := state.File.Hosts()
	masters := 0
	trial := cluster.Record{}
	for _, host := range hosts {
		trial.Nodes = append(trial.Nodes, cluster.RecordNode{Name: host.Name + host.Address})
		if host.IsMaster() {
			masters++
		}
	}
	if masters > 1 {
		problems.Addf("", "the Clusterfile has %d masters, and only one can be installed", masters)
	}
	problems.Add("", trial.AssignPodCIDRs(state.File.Spec.Network.PodPrefixes(), state.Kubeadm.NodeMaskSize))
	if slices.ContainsFunc(state.File.Spec.Network.PodPrefixes(), isIPv6) {
		problems.Addf("", "network.podSubnet: only IPv4 clusters can be installed")
	}
	if mode := string(state.Kubeadm.Proxy.Mode); !state.Kubeadm.Cluster.Proxy.Disabled && !slices.Contains(from.ProxyModes, mode) {
		problems.Addf("", "KubeProxyConfiguration: the kube-proxy of %s has no mode %q: use %s", from.Name, mode, strings.Join(from.ProxyModes, " or "))
	}
	if !state.Kubeadm.Cluster.DNS.Disabled && !slices.ContainsFunc(hosts, func(h clusterfile.Host) bool { return admitsDNS(taintsOf(state, h)) }) {
		problems.Addf("", "every node has a taint that keeps cluster DNS off it: leave one node untainted")
	}
	if len(problems) > 0 {
		return run.Invalid{Err: problems}
	}
	return nil
}

// mergeKubeadm lays the user's kubeadm documents over the base's and over our defaults.
func mergeKubeadm(file *clusterfile.Clusterfile, from *base.Base) (*kubeadm.Config, error) {
	spec := file.Spec
	settings := kubeadm.Settings{
		ClusterName:         file.Metadata.Name,
		KubernetesVersion:   from.Versions.Kubernetes,
		ImageRepository:     from.Repository,
		EtcdTag:             from.Image(base.Etcd).Tag,
		CoreDNSTag:          from.Image(base.CoreDNS).Tag,
		Endpoint:            install.APIEndpoint,
		PodSubnet:           spec.Network.PodSubnet,
		ServiceSubnet:       spec.Network.ServiceSubnet,
		CertSANs:            append([]string{"localhost", "127.0.0.1", "::1", spec.API.VIP.String()}, spec.API.CertSANs...),
		CertificateValidity: spec.PKI.Validity.Duration(),
		ProxyMode:           from.ProxyModes[0],
	}
	for _, host := range file.Hosts() {
		if host.Container == nil {
			continue
		}
		settings.SharedKernel = true
		if host.IsMaster() && host.Container.FQDN != "" {
			settings.CertSANs = append(settings.CertSANs, host.Container.FQDN)
		}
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
