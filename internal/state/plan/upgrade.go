package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
)

// Upgrade is a running node's way to other versions or kubeadm settings.
type Upgrade struct {
	From, To revision.Revision
	// Missing are the static pods that a master has lost.
	Missing []string
	// Repairs says that the master only has drift, which would stand in the others' way.
	Repairs bool
	// Protects says that etcd restarts to get the flag that keeps it from founding a cluster, and
	// OnlyProtects that nothing else changes.
	Protects, OnlyProtects bool
	// Resumed says that an earlier run has begun the cluster's upgrade.
	Resumed bool
	// Turn orders the masters, and the workers. Nodes with the same one go together.
	Turn int
}

// ChangesPrograms reports whether there is an Upgrade, and it brings other programs.
func (u *Upgrade) ChangesPrograms() bool { return u != nil && len(u.From.Upgrades(u.To)) > 0 }

// planUpgrades finds the running nodes that must change, by what each really runs, and refuses a
// change that would break Kubernetes' rules on version skew.
func (p *planner) planUpgrades() (problems problem.List) {
	previous := p.live
	if previous == nil {
		return nil
	}

	// Until an upgrade has reached a node, it can be called off.
	oldest, newest := previous.Kubernetes, previous.Kubernetes
	if previous.Rollout != nil && previous.Rollout.From != "" {
		newest = previous.Rollout.From
	}
	for _, node := range p.Members() {
		if !node.Started() {
			continue
		}
		runs, err := runningRevision(node, newest)
		problems.Add(node.Label(), err)
		wanted := p.Revision(node.Host.IsMaster())
		problems.Add(node.Label(), checkEtcdSkew(runs.Etcd, wanted.Etcd))
		oldest = slices.MinFunc([]string{oldest, runs.Kubernetes}, compareVersions)
		newest = slices.MaxFunc([]string{newest, runs.Kubernetes, runs.Towards}, compareVersions)
		if !inService(node) {
			if node.Host.IsMaster() && runs.Kubernetes != wanted.Kubernetes {
				problems.Addf(node.Label(), "this master is half installed with Kubernetes %s: finish that with its base first", runs.Kubernetes)
			}
			continue
		}
		upgrade := &Upgrade{From: runs, To: wanted, Missing: p.missingPods(node), Resumed: previous.Rollout != nil && previous.Rollout.Backup != ""}
		if runs != wanted || len(upgrade.Missing) > 0 || kube.CordonedForUpgrade(node.Object) {
			node.Upgrade = upgrade
		}
		if node.Upgrade.ChangesPrograms() && node.Intent == Keep {
			node.Intent = Upgraded
		}
	}
	if err := checkSkew(oldest, newest, p.Base); err != nil {
		return problem.List{{Message: err.Error()}}
	}
	rollout := p.nextRollout()
	if rollout.IsNewUpgrade() && p.request.NoUpgrade {
		problems.Addf("", "the cluster runs %s, and %s would upgrade it: name the base that you mean, in spec.image or with --image", previous.Images[0].Name, p.Base.Name)
	}
	if rollout != nil || slices.ContainsFunc(p.Members(), func(m *Node) bool { return m.Upgrade != nil }) {
		p.planRepairs()
	}
	p.planProtection()
	p.assignTurns()
	if p.downForUpgrade() {
		return problems
	}
	return append(problems, p.checkAbsentees(rollout)...)
}

// planRepairs gives a turn to the masters that Bootstrap, which comes later, would repair too late.
func (p *planner) planRepairs() {
	for _, node := range p.Members() {
		if node.Upgrade != nil || !node.Host.IsMaster() || !node.Started() || !node.Established() {
			continue
		}
		if !node.Has(install.KubeadmProgram) || !node.RunsKubelet() || !node.Serves {
			wanted := p.Revision(true)
			node.Upgrade = &Upgrade{From: wanted, To: wanted, Repairs: true}
		}
	}
}

// downForUpgrade reports whether the API is away because a run was cut off in a master's turn.
// Nothing else can be done, or be a reason to refuse, until that turn has ended.
func (p *planner) downForUpgrade() bool {
	return slices.ContainsFunc(p.Nodes, func(m *Node) bool {
		return m.Has(revision.Withdrawn(staticpod.APIServer)) && !m.Has(staticpod.APIServer.Manifest())
	}) && !p.Leader.Serves
}

// inService tells a node that needs a turn from one whose install is still to be finished.
func inService(node *Node) bool {
	if !node.Host.IsMaster() {
		return node.Joined()
	}
	return node.Established()
}

// runningRevision takes kubelet's word over the node's file. It goes by minor versions, since a
// patch image may bring a kubelet of its own.
func runningRevision(node *Node, assumed string) (revision.Revision, error) {
	runs, err := revision.Read(node.Facts)
	runs.Kubernetes = cmp.Or(runs.Kubernetes, assumed)
	if kube.Registered(node.Object) && runs.Towards == "" {
		if reported := node.Object.Status.NodeInfo.KubeletVersion; Minor(reported) > 0 && Minor(reported) != Minor(runs.Kubernetes) {
			runs.Kubernetes = reported
		}
	}
	return runs, err
}

func (p *planner) missingPods(node *Node) (names []string) {
	for _, manifest := range p.Manifests() {
		if node.Host.IsMaster() && !node.Has(manifest) {
			names = append(names, strings.TrimSuffix(path.Base(manifest), ".yaml"))
		}
	}
	return names
}

// nextRollout returns what the cluster as a whole has yet to get, or nil.
func (p *planner) nextRollout() *records.Rollout {
	previous := p.live
	if previous == nil {
		return nil
	}
	var rollout records.Rollout
	if previous.Rollout != nil {
		rollout = *previous.Rollout
	}
	upgrades := slices.ContainsFunc(p.Members(), func(m *Node) bool { return m.Upgrade.ChangesPrograms() })
	// A corrected base takes over an upgrade that has got stuck, and its backup.
	stuck := rollout.From != "" && slices.ContainsFunc(p.Members(), func(m *Node) bool {
		return m.Upgrade.ChangesPrograms() && m.Upgrade.From.Kubernetes == rollout.From && rollout.From != previous.Kubernetes
	})
	switch moved := previous.Kubernetes != p.Base.Versions.Kubernetes; {
	case stuck:
	case upgrades && (moved || rollout.From == ""):
		rollout = records.Rollout{From: previous.Kubernetes, Proxy: rollout.Proxy}
	case moved:
		rollout = records.Rollout{Proxy: rollout.Proxy}
	}
	rollout.Proxy = rollout.Proxy || previous.Proxy != p.Kubeadm.ProxyDigest()
	if rollout == (records.Rollout{}) && previous.Rollout == nil && previous.Kubeadm == p.Kubeadm.Digest() {
		return nil
	}
	return &rollout
}
