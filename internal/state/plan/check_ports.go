package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
)

// fixedListeners are the ports that no setting moves.
func (p *planner) fixedListeners(node *Node) []kubeadm.Listener {
	// New hosts pass the base to each other on kubelet's usual port.
	fixed := []kubeadm.Listener{{Program: "kubelet", Port: install.KubeletPort}}
	if node.Host.IsMaster() {
		fixed = append(fixed, kubeadm.Listener{Program: "kube-apiserver", Port: install.APIPort})
		if p.Kubeadm.ExternalEtcd() == nil {
			fixed = append(fixed, kubeadm.Listener{Program: "etcd", Port: install.EtcdClientPort}, kubeadm.Listener{Program: "etcd", Port: install.EtcdPeerPort})
		}
	} else if p.File.Spec.API.VIP.IsValid() {
		fixed = append(fixed, kubeadm.Listener{Program: "haproxy", Port: install.APIPort})
	}
	return fixed
}

func checkPorts(p *planner, node *Node) (problems []error) {
	fixed := p.fixedListeners(node)
	all := slices.Concat(fixed, p.Kubeadm.Listeners(node.Host.IsMaster(), node == p.Leader, node.Host.KubeletArgs), p.Runtime.Listeners())
	owners := map[uint16]string{}
	for _, listener := range all {
		if owner, seen := owners[listener.Port]; seen {
			if owner != listener.Program {
				problems = append(problems, fmt.Errorf("%s and %s would both listen on port %d: give one of them another", owner, listener.Program, listener.Port))
			}
			continue
		}
		owners[listener.Port] = listener.Program
		holders := holdersOf(node.Facts, listener.Port)
		// Where the cluster is at work, only a port that a setting may just have moved can be in doubt.
		if node.Claimed && (slices.Contains(fixed, listener) || len(holders) == 0 || slices.ContainsFunc(all, runsAs(holders))) {
			continue
		}
		if slices.Contains(node.Facts.Listening, listener.Port) {
			by := ""
			if len(holders) > 0 {
				by = " by " + strings.Join(holders, " and ")
			}
			problems = append(problems, fmt.Errorf("port %d is taken%s, and %s needs it: stop what listens there", listener.Port, by, listener.Program))
		}
	}
	return problems
}

// holdersOf names the programs that listen on a TCP port, as far as the node knows them.
func holdersOf(known *facts.Facts, port uint16) (programs []string) {
	for _, socket := range known.Sockets {
		if !socket.UDP && socket.Port == port && socket.Program != "" && !slices.Contains(programs, socket.Program) {
			programs = append(programs, socket.Program)
		}
	}
	return programs
}

// runsAs tests whether a listener's program is among those names, which the kernel cuts short.
func runsAs(names []string) func(kubeadm.Listener) bool {
	return func(listener kubeadm.Listener) bool {
		return slices.Contains(names, fmt.Sprintf("%.15s", listener.Program))
	}
}
