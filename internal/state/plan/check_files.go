package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
)

// checkLeftovers finds the files of a bare host that would be read before Slipway's, or beside them.
// Those that the Clusterfile names are wanted, and so is all that a node gains later.
func checkLeftovers(p *planner, node *Node) (problems []error) {
	for _, file := range p.earlySpec(node).ForeignFiles(node.Facts) {
		problems = append(problems, fmt.Errorf("%s %s: move it away", file.Path, file.Effect))
	}
	return problems
}

// earlySpec is as much of a node's Spec as is known before the record is planned.
func (p *planner) earlySpec(node *Node) install.Spec {
	spec := p.SharedSpec()
	spec.Self.Master, spec.Extra, spec.Network.VIP = node.Host.IsMaster(), p.CopiesFor(node.Node), p.File.Spec.API.VIP
	return spec
}

// checkFolders finds where the node cannot be written to, or cannot run programs.
func checkFolders(p *planner, node *Node) (problems []error) {
	if node.Started() && !node.Upgrade.ChangesPrograms() {
		return nil
	}
	written, programs := p.earlySpec(node).WrittenPaths(node.Facts), install.ProgramFolders()
	// Applications run on a master from where they are unpacked, and patches on every node.
	if len(p.Patches()) > 0 || (node.Host.IsMaster() && len(p.Applications()) > 0) {
		programs = append(programs, install.StateDir)
	}
	refuse := func(paths []string, restriction facts.Restriction, format string) {
		if paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !node.Facts.Restricts(path, restriction) }); len(paths) > 0 {
			problems = append(problems, fmt.Errorf(format, strings.Join(paths, ", ")))
		}
	}
	refuse(written, facts.ReadOnly, "the node cannot write to %s: lift the read-only mount or the immutable flag, or mount a writable folder there")
	refuse(written, facts.Blocked, "a file or a broken link is in the way of %s: remove it, or make the link's target")
	refuse(programs, facts.NoExec, "programs cannot run from %s: mount that without noexec")
	return problems
}

// checkSocketPaths wants kubelet's sockets to fit in the address of one.
func checkSocketPaths(p *planner, node *Node) []error {
	const longest = 107 - len("/pod-resources/kubelet.sock")
	if root := p.Kubeadm.KubeletRootDir(node == p.Leader); len(root) > longest {
		return []error{fmt.Errorf("kubelet's root-dir %s leaves no room for the names of its sockets: choose one of at most %d characters", root, longest)}
	}
	return nil
}
