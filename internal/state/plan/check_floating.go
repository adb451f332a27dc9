package plan

import (
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// FloatingProbe says where Preflight must ask whether the floating address is free.
type FloatingProbe struct {
	// From is a master's label.
	From, Link string
}

// checkFloatingIP refuses an address that some master could not hold, or that a node has for itself. It also
// plans the probe for one that is new to the cluster.
func checkFloatingIP(p *planner) (problems problem.List) {
	floating := p.File.Spec.API.FloatingIP
	if was := p.snap.Record; was != nil && was.FloatingIP.IsValid() && was.FloatingIP != floating {
		p.warn(fmt.Sprintf("the cluster gives up the floating address %s, so other kubeconfigs that name it stop working: `slipway kubeconfig` prints a new one", was.FloatingIP))
	}
	if !floating.IsValid() {
		return nil
	}
	// A base that this run has fetched may have turned out without it.
	problems.Add("", p.CheckKeepalived())
	// The holder may be a master that cannot be asked, or one that goes.
	ours := p.snap.Record != nil && p.snap.Record.FloatingIP == floating
	for _, node := range p.Nodes {
		switch {
		case node.Facts == nil:
		case install.KeptAddress(node.Facts) == floating:
			ours = true
		case node.Facts.HasAddress(floating):
			problems.Addf(node.Label(), "api.floatingIP %s is in use: this host has it; choose a free address, or take it off the host", floating)
		}
	}
	var probe *FloatingProbe
	for _, node := range p.Members() {
		if !node.IsUsableMaster() || node.Facts == nil || node.Addresses == nil {
			continue
		}
		link, err := install.FloatingLink(node.Facts, floating, node.Addresses)
		if problems.Add(node.Label(), err); slices.Contains(node.Facts.Gateways, floating) {
			problems.Addf(node.Label(), "api.floatingIP %s is in use: it is this host's gateway; choose a free address", floating)
		}
		if probe == nil {
			probe = &FloatingProbe{node.Label(), link}
		}
	}
	if !ours && len(problems) == 0 && !slices.Contains(p.request.Waived, "floating-ip") {
		p.FloatingProbe = probe
	}
	return problems
}

// vrrpRisk covers what no port stands for, and Preflight cannot try.
func vrrpRisk(p *planner, node *Node) string {
	spec := p.File.Spec
	if !spec.API.FloatingIP.IsValid() || !node.Host.IsMaster() || node.Facts.Firewall == "" || spec.Firewall == clusterfile.FirewallOpen ||
		install.KeptAddress(node.Facts).IsValid() || slices.Contains(p.request.Waived, "firewall") {
		return ""
	}
	return fmt.Sprintf("%s is active, and may block VRRP, which api.floatingIP needs: let IP protocol 112 from the other masters pass, or set `firewall: open`", node.Facts.Firewall)
}
