package phases

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

const containerdSocket = "/run/containerd/containerd.sock"

// requiredPrograms are those that Slipway's scripts and kubelet call and that no base brings.
func requiredPrograms() []string {
	return []string{"awk", "bridge", "flock", "getent", "ip", "journalctl", "mount", "ss", "systemctl", "unshare"}
}

// foreignPrograms show a runtime or a cluster, on a node that Slipway has not installed.
func foreignPrograms() []string {
	return []string{"containerd", "cri-dockerd", "crio", "dockerd", "k0s", "k3s", "kubelet", "rke2"}
}

// judgeMember returns all that stands in the way of installing one node, and picks its addresses.
func judgeMember(state *run.Cluster, member *run.Member, previous *records.Record, from *base.Base) error {
	recorded, joined := previous.Node(member.Name())
	if member.Err != nil {
		// The others need not wait for it. The run reports it when it ends.
		if joined && errors.Is(member.Err, infradriver.ErrUnreachable) && (!member.Host.IsMaster() || state.Leader.Established()) {
			return nil
		}
		return member.Err
	}
	known := member.Facts
	if known == nil {
		return nil
	}
	problems := append(judgeSystem(known), judgeOwner(state, member)...)
	problems = append(problems, member.ChooseAddresses(state.File.Spec.Network, recorded.Addresses))
	if faults := validation.IsDNS1123Subdomain(member.Name()); len(faults) > 0 || strings.HasPrefix(member.Name()+".", "localhost.") {
		problems = append(problems, fmt.Errorf("the host name %q cannot be a node's name: give it one with `names`", member.Name()))
	}
	if known.Arch != "amd64" && known.Arch != "arm64" {
		problems = append(problems, fmt.Errorf("the node is %s, and only amd64 and arm64 are supported", known.Arch))
	} else if !state.Bases.Has(known.Arch) && !state.Bases.CanFetch(from) {
		problems = append(problems, fmt.Errorf("the node is %s, and %s is for %s: make the base for %[1]s too",
			known.Arch, state.Bases.Summary().Name, strings.Join(state.Bases.Summary().Architectures(), " and ")))
	}
	if state.File.Spec.DisableChecksumOffload && !known.Programs["ethtool"] {
		problems = append(problems, errors.New("disableChecksumOffload needs ethtool on the node: install it"))
	}
	for _, key := range slices.Sorted(maps.Keys(member.Host.Sysctls)) {
		// One that a module brings appears only when Bootstrap has loaded that.
		if !known.Sysctls[key] && (known.SharedKernel || !strings.HasPrefix(key, "net/")) {
			problems = append(problems, fmt.Errorf("sysctls: the node has no %s that it can set", key))
		}
	}
	if member.Host.IsMaster() {
		copies := state.CopiesFor(member)
		for _, file := range slices.DeleteFunc(externalEtcdFiles(state), known.Has) {
			if !slices.ContainsFunc(copies, func(copied infradriver.File) bool { return copied.Path == file }) {
				problems = append(problems, fmt.Errorf("etcd.external names %s, which the master lacks: put it there, or list it under files", file))
			}
		}
	}
	for _, check := range hostChecks() {
		for _, err := range check.judge(state, member) {
			problems = append(problems, waivable(state, check.name, err))
		}
	}
	problems = append(problems, judgeProxyMode(state, known, from))
	for _, err := range judgeGPU(member, from) {
		problems = append(problems, waivable(state, "gpu", err))
	}
	return errors.Join(problems...)
}

func externalEtcdFiles(state *run.Cluster) []string {
	etcd := state.Kubeadm.ExternalEtcd()
	if etcd == nil {
		return nil
	}
	return slices.DeleteFunc([]string{etcd.CAFile, etcd.CertFile, etcd.KeyFile}, func(path string) bool { return path == "" })
}

func judgeSystem(known *facts.Facts) []error {
	var problems []error
	if !known.Systemd {
		problems = append(problems, errors.New("the node does not run systemd: use a system that does"))
	}
	if missing := slices.DeleteFunc(requiredPrograms(), func(name string) bool { return known.Programs[name] }); len(missing) > 0 {
		problems = append(problems, fmt.Errorf("the node lacks %s: install iproute2 and util-linux", strings.Join(missing, ", ")))
	}
	return problems
}

// judgeOwner keeps Slipway off a node that holds something which is not this cluster's.
func judgeOwner(state *run.Cluster, member *run.Member) []error {
	known := member.Facts
	inventory, ours, err := install.ReadInventory(known)
	ca, joined := known.Contents[run.CACertPath]
	// A daemon that is not on the PATH, such as a snap's, still shows by its socket.
	sockets := map[string]string{"containerd": containerdSocket, "dockerd": install.DockerSocket}
	foreign := slices.DeleteFunc(foreignPrograms(), func(name string) bool {
		return !known.Programs[name] && !known.Has(sockets[name])
	})
	trees := dataTrees(state)
	leftovers := install.Leftovers(trees, known)
	unclaimed := slices.DeleteFunc(trees, func(tree string) bool { return slices.Contains(inventory.Trees, tree) })
	switch {
	case err != nil:
		return []error{err}
	case !ours && (joined || known.Has(kubeletConf) || known.Has(install.KubeletConfig)):
		return []error{errors.New("the node is part of a cluster that Slipway did not install: remove that first")}
	case !ours && len(foreign) > 0:
		return []error{fmt.Errorf("the node has %s that Slipway did not install: remove that first", strings.Join(foreign, " and "))}
	case !ours && len(leftovers) > 0:
		return []error{fmt.Errorf("data that is not Slipway's is in %s: move it away", strings.Join(leftovers, ", "))}
	case inventory.Cluster != "" && inventory.Cluster != state.File.Metadata.Name:
		return []error{fmt.Errorf("the node belongs to cluster %s: reset that first", inventory.Cluster)}
	case ours && !member.Disposable && len(unclaimed) > 0:
		return []error{fmt.Errorf("the node was installed with other data folders than %s, and these cannot change: put the old ones back in the Clusterfile", strings.Join(unclaimed, ", "))}
	case joined && state.Authority != nil && !bytes.Equal(bytes.TrimSpace(ca), bytes.TrimSpace(state.Authority.CACert())):
		return []error{errors.New("the node has joined another cluster of this name, with another CA: reset that first")}
	case joined && state.Authority == nil && state.Leader.State != infradriver.Stopped && state.Leader.Err == nil:
		return []error{errors.New("the node has joined, but no master has the cluster's CA: if the masters have been replaced, name the new ones; if they are lost, use `slipway restore`")}
	}
	return nil
}

func dataTrees(state *run.Cluster) []string {
	return install.DataTrees(state.Kubeadm, install.Runtime{ContainerRuntime: state.File.Spec.ContainerRuntime})
}
