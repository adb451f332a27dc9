package plan

import (
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/pkg/infradriver"
)

// nodeCheck finds what stands in the way of installing one node that answers.
type nodeCheck struct {
	// waiver is the name by which the user may waive the check, if any.
	waiver string
	find   func(*planner, *Node) []error
}

// nodeChecks are Preflight's checks of each node, in the order in which their findings are told.
func nodeChecks() []nodeCheck {
	return []nodeCheck{
		{"", checkSystem},
		{"", checkOwner},
		{"leftovers", checkLeftovers},
		{"", checkName},
		{"", checkSocketPaths},
		{"", checkArchitecture},
		{"", checkSettings},
		{"", checkRegistryProgram},
		{"clock", checkClock},
		{"cpu", checkCPU},
		{"memory", checkMemory},
		{"disk", checkDisk},
		{"disk", checkFolders},
		{"kernel", checkKernel},
		{"kernel", checkInotify},
		{"kernel", checkProxyMode},
		{"kernel", checkPolicyQueue},
		{"ports", checkPorts},
		{"ports", checkAddonPorts},
		{"subnets", checkSubnets},
		{"subnets", checkOutsiders},
		{"firewall", checkFirewall},
		{"gpu", checkGPU},
	}
}

// clusterChecks are Preflight's checks of the nodes together, and of the change as a whole.
func clusterChecks() []func(*planner) problem.List {
	return []func(*planner) problem.List{
		checkFounding,
		checkDistinct,
		checkMasters,
		checkFixedSettings,
		checkFloatingIP,
		checkNewPorts,
		checkEncryption,
		checkPolicyStays,
		checkPatches,
		checkCommands,
		checkAddonVersions,
		checkRemovals,
		checkStandIns,
		checkRestore,
	}
}

// check also picks the nodes' addresses.
func (p *planner) check() (problems problem.List) {
	for _, node := range p.Members() {
		problems.Add(node.Label(), p.checkNode(node))
	}
	for _, check := range clusterChecks() {
		problems = append(problems, check(p)...)
	}
	return problems
}

func (p *planner) checkNode(node *Node) error {
	recorded, joined := p.previous.Node(node.Name)
	switch {
	// The others need not wait for it. The run reports it when it ends.
	case joined && errors.Is(node.Err, infradriver.ErrUnreachable) && (!node.Host.IsMaster() || p.established()):
		return nil
	case node.Err != nil && p.request.Backup != nil:
		return errors.New(node.Err.Error() + "; a restore needs every node of the Clusterfile: repair this one, or give a file without it with -f")
	case node.Err != nil:
		return node.Err
	case node.Facts == nil:
		return errors.Join(checkRegistryProgram(p, node)...)
	}
	problems := []error{node.chooseAddresses(p.File.Spec.Network, recorded.Addresses)}
	for _, check := range nodeChecks() {
		for _, err := range check.find(p, node) {
			if check.waiver != "" {
				err = p.request.Waivable(check.waiver, err)
			}
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

// checkRecord has the checks that need the plan's record.
func (p *planner) checkRecord() problem.List {
	return slices.Concat(checkBalancerAddresses(p), checkTunnels(p), checkCopies(p), checkSameNodes(p), checkRecordSize(p))
}
