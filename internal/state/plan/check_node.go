package plan

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

const containerdSocket = "/run/containerd/containerd.sock"

// requiredPrograms are those that Slipway's scripts and kubelet call and that no base brings.
func requiredPrograms() []string {
	return []string{"awk", "bridge", "find", "flock", "getent", "ip", "journalctl", "mount", "ss", "systemctl", "unshare", "xargs"}
}

// foreignPrograms show a runtime or a cluster, on a node that Slipway has not installed.
func foreignPrograms() []string {
	return []string{"containerd", "cri-dockerd", "crio", "dockerd", "k0s", "k3s", "kubelet", "rke2"}
}

func checkSystem(_ *planner, node *Node) []error {
	problems := CheckSystem(node.Facts)
	if node.Host.IsMaster() && !node.Facts.Programs["bash"] {
		problems = append(problems, errors.New("a master needs bash, through which Slipway reaches its etcd: install it"))
	}
	return problems
}

// CheckSystem finds what a node lacks that no base brings.
func CheckSystem(known *facts.Facts) []error {
	var problems []error
	if !known.Systemd {
		problems = append(problems, errors.New("the node does not run systemd: use a system that does"))
	}
	if missing := slices.DeleteFunc(requiredPrograms(), func(name string) bool { return known.Programs[name] }); len(missing) > 0 {
		problems = append(problems, fmt.Errorf("the node lacks %s: install findutils, iproute2 and util-linux", strings.Join(missing, ", ")))
	}
	return problems
}

// checkOwner keeps Slipway off a node that holds something which is not this cluster's.
func checkOwner(p *planner, node *Node) []error {
	known := node.Facts
	inventory, ours, err := install.ReadInventory(known)
	ca, joined := known.Contents[snapshot.CACertPath]
	// A restore replaces the CA.
	trusts := joined && node.Intent != Restore
	// A daemon that is not on the PATH, such as a snap's, still shows by its socket.
	sockets := map[string]string{"containerd": containerdSocket, "dockerd": install.DockerSocket}
	foreign := slices.DeleteFunc(foreignPrograms(), func(name string) bool {
		return !known.Programs[name] && !known.Has(sockets[name])
	})
	trees := p.DataTrees()
	leftovers := install.Leftovers(trees, known)
	unclaimed := slices.DeleteFunc(trees, func(tree string) bool { return slices.Contains(inventory.Trees, tree) })
	switch {
	case err != nil:
		return []error{err}
	case !ours && (joined || known.Has(snapshot.KubeletConf) || known.Has(install.KubeletConfig)):
		return []error{errors.New("the node is part of a cluster that Slipway did not install: remove that first")}
	case !ours && len(foreign) > 0:
		return []error{fmt.Errorf("the node has %s that Slipway did not install: remove that first", strings.Join(foreign, " and "))}
	case !ours && len(leftovers) > 0:
		return []error{fmt.Errorf("data that is not Slipway's is in %s: move it away", strings.Join(leftovers, ", "))}
	case inventory.Cluster != "" && inventory.Cluster != p.File.Metadata.Name:
		return []error{fmt.Errorf("the node belongs to cluster %s: reset that first", inventory.Cluster)}
	case ours && !node.Disposable && len(unclaimed) > 0:
		return []error{fmt.Errorf("the node was installed with other data folders than %s, and these cannot change: put the old ones back in the Clusterfile", strings.Join(unclaimed, ", "))}
	case trusts && p.snap.Authority != nil && !bytes.Equal(bytes.TrimSpace(ca), bytes.TrimSpace(p.snap.Authority.CACert())):
		return []error{errors.New("the node has joined another cluster of this name, with another CA: reset that first")}
	case trusts && p.snap.Authority == nil && p.Leader.Power != infradriver.Stopped && p.Leader.Err == nil:
		return []error{errors.New("the node has joined, but no master has the cluster's CA: if the masters have been replaced, name the new ones; if they are lost, use `slipway restore`")}
	}
	return nil
}

func checkName(_ *planner, node *Node) []error {
	if faults := validation.IsDNS1123Subdomain(node.Name); len(faults) > 0 || strings.HasPrefix(node.Name+".", "localhost.") {
		return []error{fmt.Errorf("the host name %q cannot be a node's name: give it one with `names`", node.Name)}
	}
	// kubelet puts the name in the label kubernetes.io/hostname.
	if limit := validation.LabelValueMaxLength; len(node.Name) > limit {
		return []error{fmt.Errorf("the host name %q is longer than the %d characters of a node's name: give it one with `names`", node.Name, limit)}
	}
	return nil
}

// checkArchitecture wants the base, and each patch and application, for the node's.
func checkArchitecture(p *planner, node *Node) (problems []error) {
	arch := node.Facts.Arch
	if arch != "amd64" && arch != "arm64" {
		problems = append(problems, fmt.Errorf("the node is %s, and only amd64 and arm64 are supported", arch))
	} else if !p.HasBase(arch) && !p.Fetchable {
		problems = append(problems, fmt.Errorf("the node is %s, and %s is for %s: make the base for %[1]s too",
			arch, p.BaseImage.Name, strings.Join(p.BaseImage.Architectures(), " and ")))
	}
	for _, each := range p.Images {
		if !slices.Contains(each.Architectures(), arch) {
			problems = append(problems, fmt.Errorf("the node is %s, which image %s lacks: build, pull or save it with --platform linux/%[1]s too", arch, each.Name))
		}
	}
	return problems
}

// checkSettings finds what the Clusterfile takes the node to have.
func checkSettings(p *planner, node *Node) (problems []error) {
	known := node.Facts

	if p.File.Spec.DisableChecksumOffload && !known.Programs["ethtool"] {
		problems = append(problems, errors.New("disableChecksumOffload needs ethtool on the node: install it"))
	}
	for _, key := range slices.Sorted(maps.Keys(node.Host.Sysctls)) {
		// One that a module brings appears only when Bootstrap has loaded that.
		if !known.Sysctls[key] && (known.SharedKernel || !strings.HasPrefix(key, "net/")) {
			problems = append(problems, fmt.Errorf("sysctls: the node has no %s that it can set", key))
		}
	}
	if node.Host.IsMaster() {
		copies := p.CopiesFor(node.Node)
		for _, file := range slices.DeleteFunc(externalEtcdFiles(p.Cluster), known.Has) {
			if !slices.ContainsFunc(copies, func(copied infradriver.File) bool { return copied.Path == file }) {
				problems = append(problems, fmt.Errorf("etcd.external names %s, which the master lacks: put it there, or list it under files", file))
			}
		}
	}
	return problems
}

func externalEtcdFiles(wanted *desired.Cluster) []string {
	etcd := wanted.Kubeadm.ExternalEtcd()
	if etcd == nil {
		return nil
	}
	return slices.DeleteFunc([]string{etcd.CAFile, etcd.CertFile, etcd.KeyFile}, func(path string) bool { return path == "" })
}

// checkCopies finds the files that would take the place of a folder, or of one of Bootstrap's own.
func checkCopies(p *planner) (problems problem.List) {
	for _, node := range p.Members() {
		files := p.CopiesFor(node.Node)
		if len(files) == 0 || node.Facts == nil || node.Err != nil || !p.HasBase(node.Facts.Arch) {
			continue
		}
		for _, file := range files {
			if node.Has(file.Path) && node.Facts.Files[file.Path].SHA256 == "" {
				problems.Addf(node.Label(), "spec.files: %s is not a regular file on the node; to copy into a folder, end its path with /", file.Path)
			}
		}
		_, err := install.NewPlan(p.Spec(node.Node, p.Record), node.Facts)
		problems.Add(node.Label(), err)
	}
	return problems
}
