package desired

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// AsksForHardening reports whether the Clusterfile has a setting that builds on the safe defaults.
func (c *Cluster) AsksForHardening() bool {
	return c.File.Spec.Profile != "" || c.File.Spec.API.AuditPolicy != "" || c.File.Spec.Addons.Metrics != nil
}

func (c *Cluster) hardening() *kubeadm.Hardening {
	spec := c.File.Spec
	h := &kubeadm.Hardening{AuditPolicy: spec.API.AuditPolicy, CIS: spec.Profile == clusterfile.ProfileCIS, FileAt: c.fileAt}
	for _, group := range spec.Hosts {
		h.KubeletFlags = slices.AppendSeq(h.KubeletFlags, maps.Keys(group.KubeletExtraArgs))
	}
	return h
}

// fileAt leaves a file that cannot be read to Bootstrap, which says why.
func (c *Cluster) fileAt(onMaster string) []byte {
	content, _ := c.CopyAt(onMaster)
	if file, found := c.Base.File("statics/" + strings.TrimPrefix(onMaster, install.StaticsDir+"/")); found && content == nil {
		content, _ = readAll(file.Open)
	}
	return content
}

// kernelDefaults are the settings that kubelet insists on. With protectKernelDefaults, it exits rather than make them.
func (c *Cluster) kernelDefaults() map[string]string {
	if !c.Kubeadm.Kubelet.ProtectKernelDefaults {
		return nil
	}
	return map[string]string{
		"vm/overcommit_memory": "1", "vm/panic_on_oom": "0", "kernel/panic": "10", "kernel/panic_on_oops": "1",
		"kernel/keys/root_maxkeys": "1000000", "kernel/keys/root_maxbytes": "25000000",
	}
}

func (c *Cluster) sysctlsOf(host clusterfile.Host) map[string]string {
	sysctls := c.kernelDefaults()
	if sysctls == nil {
		return host.Sysctls
	}
	maps.Copy(sysctls, host.Sysctls)
	return sysctls
}

func (c *Cluster) validateKernelDefaults() error {
	needed := c.kernelDefaults()
	for _, key := range slices.Sorted(maps.Keys(needed)) {
		for _, host := range c.File.Hosts() {
			if value, set := host.Sysctls[key]; set && value != needed[key] {
				return fmt.Errorf("sysctls: kubelet has protectKernelDefaults, and does not start unless %s is %s: remove it", key, needed[key])
			}
		}
	}
	return nil
}
