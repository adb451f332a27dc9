package phases

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/internal/facts"
	"github.com/slipway/slipway/internal/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

const containerdSocket = "/run/containerd/containerd.sock"

// The least memory with which a node comes up; an idle master takes most of it.
const (
	masterMemory = 700 << 20
	workerMemory = 200 << 20
)

// requiredPrograms are those that Slipway's scripts and kubelet call and that no base brings.
func requiredPrograms() []string {
	return []string{"awk", "flock", "getent", "ip", "journalctl", "mount", "ss", "systemctl", "unshare"}
}

// judgeMember returns all that stands in the way of installing one node.
func judgeMember(state *run.Cluster, member *run.Member, previous *cluster.Record) error {
	if member.Err != nil {
		// The others need not wait for it. The run reports it when it ends.
		if _, joined := previous.Node(member.Name()); joined && !member.Host.IsMaster() && errors.Is(member.Err, infradriver.ErrUnreachable) {
			return nil
		}
		return member.Err
	}
	known := member.Facts
	if known == nil {
		return nil
	}
	problems := slices.Concat(judgeSystem(known), judgeOwner(state, member), judgeNetwork(state, member))
	if architectures := state.Bases.Summary().Architectures(); !slices.Contains(architectures, known.Arch) {
		problems = append(problems, fmt.Errorf("the node is %s, and %s is for %s: make the base for %[1]s too",
			known.Arch, state.Bases.Summary().Name, strings.Join(architectures, " and ")))
	}
	memory, needed := known.Capacity.MemoryBytes, int64(workerMemory)
	if known.Limit.MemoryBytes > 0 {
		memory = known.Limit.MemoryBytes
	}
	if member.Host.IsMaster() {
		needed = masterMemory
	}
	if memory < needed {
		problems = append(problems, fmt.Errorf("the node has %d MiB of memory: give it at least %d", memory>>20, needed>>20))
	}
	return errors.Join(problems...)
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
	switch {
	case err != nil:
		return []error{err}
	case !ours && (joined || known.Has(kubeletConf) || known.Has(install.KubeletConfig)):
		return []error{errors.New("the node is part of a cluster that Slipway did not install: remove that first")}
	case !ours && (known.Has(containerdSocket) || known.Units[install.ContainerdUnit].Active):
		return []error{errors.New("the node runs a containerd that Slipway did not install: remove that first")}
	case inventory.Cluster != "" && inventory.Cluster != state.File.Metadata.Name:
		return []error{fmt.Errorf("the node belongs to cluster %s: reset that first", inventory.Cluster)}
	case joined && state.Authority != nil && !bytes.Equal(bytes.TrimSpace(ca), bytes.TrimSpace(state.Authority.CACert())):
		return []error{errors.New("the node has joined another cluster of this name, with another CA: reset that first")}
	case joined && state.Authority == nil && state.Leader.State != infradriver.Stopped && state.Leader.Err == nil:
		return []error{errors.New("the node has joined, but no master has the cluster's CA any more: reset the cluster")}
	}
	return nil
}

func judgeNetwork(state *run.Cluster, member *run.Member) []error {
	own, found := member.Facts.Link(member.Address)
	if !found {
		return []error{fmt.Errorf("no interface of the node has its address %s", member.Address)}
	}
	var problems []error
	spec := state.File.Spec
	for _, subnet := range slices.Concat(spec.Network.PodPrefixes(), spec.Network.ServicePrefixes()) {
		if subnet.Overlaps(own.Prefix) {
			problems = append(problems, fmt.Errorf("the node's network %s overlaps the cluster's subnet %s: change network.podSubnet or network.serviceSubnet",
				own.Prefix.Masked(), subnet))
		}
	}
	if own.Prefix.Contains(spec.API.VIP) {
		problems = append(problems, fmt.Errorf("api.vip %s lies in the node's network %s: choose one outside it", spec.API.VIP, own.Prefix.Masked()))
	}
	return problems
}
