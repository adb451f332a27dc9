package desired

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// validate reads the rest of the settings, and returns all that is wrong with them.
func (c *Cluster) validate(report Reporter) (err error) {
	if c.ofBase, err = baseOverrides(c.Base); err != nil {
		return fmt.Errorf("etc/kubeadm.yml of %s: %w", c.Base.Name, err)
	}
	if c.Kubeadm, err = c.MergeKubeadm(Kernels{ProxyMode: c.Base.ProxyModes[0]}, true); err != nil {
		return err
	}
	problems := c.validateImages(report)
	for _, check := range []func() error{c.validateFolders, c.validatePodRanges, c.validateRuntime, c.validateBuiltins, c.validatePolicy, c.CheckKeepalived, c.validateKernelDefaults} {
		problems.Add("", check())
	}
	c.Runtime, err = runtimeOf(c.File)
	problems.Add("", err)
	return problems.Err()
}

func (c *Cluster) validateFolders() error {
	var problems []error
	if slices.ContainsFunc(c.File.Hosts(), func(host clusterfile.Host) bool { _, moved := host.KubeletArgs["root-dir"]; return moved }) {
		problems = append(problems, errors.New("kubeletExtraArgs: root-dir must be the same on every node: set it in InitConfiguration and JoinConfiguration"))
	}
	for _, tree := range c.DataTrees() {
		if !strings.HasPrefix(tree, "/") || tree == "/" || strings.ContainsAny(tree, "\\\t\n") {
			problems = append(problems, fmt.Errorf("%q cannot be a data folder: name an absolute one of its own, without backslashes or tabs", tree))
		}
	}
	return errors.Join(problems...)
}

func (c *Cluster) validatePodRanges() error {
	trial := records.Record{}
	for _, host := range c.File.Hosts() {
		trial.Nodes = append(trial.Nodes, records.Node{Name: host.String()})
	}
	return trial.AssignPodCIDRs(c.File.Spec.Network.PodPrefixes(), c.Kubeadm.NodeMaskSize)
}

func (c *Cluster) validateBuiltins() error {
	var problems []error
	if c.StorageWish() == storage.Required && !c.Base.HasStorage() {
		problems = append(problems, c.LacksProvisioner())
	}
	if mode := string(c.Kubeadm.Proxy.Mode); !c.Kubeadm.Cluster.Proxy.Disabled && !slices.Contains(c.Base.ProxyModes, mode) {
		problems = append(problems, fmt.Errorf("KubeProxyConfiguration: the kube-proxy of %s has no mode %q: use %s", c.Base.Name, mode, strings.Join(c.Base.ProxyModes, " or ")))
	}
	if proxy := c.Kubeadm.Proxy; proxy.Mode == "ipvs" && !proxy.IPVS.StrictARP && c.File.Spec.Addons.LoadBalancer != nil {
		problems = append(problems, errors.New("in kube-proxy's mode ipvs, every node would answer for the addresses of addons.loadBalancer: set `ipvs: {strictARP: true}` in KubeProxyConfiguration"))
	}
	if !c.Kubeadm.Cluster.DNS.Disabled && !slices.ContainsFunc(c.File.Hosts(), func(h clusterfile.Host) bool { return admitsDNS(c.Taints(h)) }) {
		problems = append(problems, errors.New("every node has a taint that keeps cluster DNS off it: leave one node untainted"))
	}
	return errors.Join(problems...)
}

// validateRuntime refuses a runtime whose programs the images lack, or that cannot honour its settings.
func (c *Cluster) validateRuntime() error {
	spec := c.File.Spec
	var gpu clusterfile.GPU
	if c.HasGPUs() {
		gpu = clusterfile.GPUNvidia
	}
	problems := install.CheckRuntime(c.Base, install.Runtime{ContainerRuntime: spec.ContainerRuntime, Registries: spec.Registries}, gpu)
	for i, group := range spec.Hosts {
		for _, name := range slices.Sorted(maps.Keys(group.KubeletExtraArgs)) {
			if err := kubeadm.CheckSocketFlag(name, group.KubeletExtraArgs[name], c.UsesDocker()); err != nil {
				problems = append(problems, fmt.Errorf("hosts[%d].kubeletExtraArgs.%s: %w", i, name, err))
			}
		}
	}
	return errors.Join(problems...)
}
