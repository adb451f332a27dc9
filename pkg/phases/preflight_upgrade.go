package phases

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
)

// wantedRevision is what the Clusterfile and its base have a node run.
func wantedRevision(state *run.Cluster, member *run.Member, from *base.Base) revision.Revision {
	master := member.Host.IsMaster()
	wanted := revision.Revision{Kubernetes: from.Versions.Kubernetes, Containerd: from.Versions.Containerd, Settings: state.Kubeadm.NodeDigest(master)}
	if master && state.Kubeadm.ExternalEtcd() == nil {
		wanted.Etcd = from.Image(base.Etcd).Tag
	}
	return wanted
}

// planRolls finds the running nodes that must change, by what each really runs, and refuses a
// change that would break Kubernetes' rules on version skew.
func planRolls(ctx context.Context, state *run.Cluster, previous *records.Record, from *base.Base) run.Problems {
	if previous == nil || !state.Leader.Started() {
		return nil
	}
	var problems run.Problems
	nodes := map[string]*corev1.Node{}
	if state.Leader.Serving(ctx) {
		listed, err := state.API.Nodes(ctx)
		problems.Add("", err)
		for i := range listed {
			nodes[listed[i].Name] = &listed[i]
		}
	}
	// Until an upgrade has reached a node, it can be called off.
	oldest, newest := previous.Kubernetes, previous.Kubernetes
	if previous.Rollout != nil && previous.Rollout.From != "" {
		newest = previous.Rollout.From
	}
	for _, member := range state.Members {
		if member.Roll = nil; !member.Started() {
			continue
		}
		runs, err := runningRevision(member, nodes[member.Name()], newest)
		problems.Add(member.Label(), err)
		wanted := wantedRevision(state, member, from)
		problems.Add(member.Label(), judgeEtcdSkew(runs.Etcd, wanted.Etcd))
		oldest = slices.MinFunc([]string{oldest, runs.Kubernetes}, compareVersions)
		newest = slices.MaxFunc([]string{newest, runs.Kubernetes, runs.Towards}, compareVersions)
		if !inService(member) {
			if member.Host.IsMaster() && runs.Kubernetes != wanted.Kubernetes {
				problems.Addf(member.Label(), "this master is half installed with Kubernetes %s: finish that with its base first", runs.Kubernetes)
			}
			continue
		}
		roll := &run.Roll{From: runs, To: wanted, Missing: missingPods(state, member), Resumed: previous.Rollout != nil && previous.Rollout.Backup != ""}
		if runs != wanted || len(roll.Missing) > 0 || kube.CordonedForUpgrade(nodes[member.Name()]) {
			member.Roll = roll
		}
	}
	if err := judgeSkew(oldest, newest, from); err != nil {
		return run.Problems{{Message: err.Error()}}
	}
	rollout := nextRollout(state, previous, from)
	if rollout.IsNewUpgrade() && state.NoUpgrade {
		problems.Addf("", "the cluster runs %s, and %s would upgrade it: name the base that you mean with --image", previous.Images[0].Name, from.Name)
	}
	if rollout != nil || slices.ContainsFunc(state.Members, func(m *run.Member) bool { return m.Roll != nil }) {
		planMending(ctx, state, from)
	}
	planProtection(state, previous,
		func(m *run.Member) revision.Revision { return wantedRevision(state, m, from) }, func(m *run.Member) bool { return m.Serving(ctx) })
	assignTurns(ctx, state, nodes)
	if downForUpgrade(ctx, state) {
		return problems
	}
	return append(problems, judgeAbsentees(state, previous, rollout)...)
}

// planMending gives a turn to the masters that Bootstrap, which comes later, would mend too late.
func planMending(ctx context.Context, state *run.Cluster, from *base.Base) {
	for _, member := range state.Members {
		if member.Roll != nil || !member.Host.IsMaster() || !member.Started() || !member.Established() {
			continue
		}
		if !member.Has(install.KubeadmProgram) || !member.Facts.Units[install.KubeletUnit].Active || !member.Serving(ctx) {
			wanted := wantedRevision(state, member, from)
			member.Roll = &run.Roll{From: wanted, To: wanted, Mends: true}
		}
	}
}

// downForUpgrade reports whether the API is away because a run was cut off in a master's turn.
// Nothing else can be done, or be a reason to refuse, until that turn has ended.
func downForUpgrade(ctx context.Context, state *run.Cluster) bool {
	return slices.ContainsFunc(state.Members, func(m *run.Member) bool {
		return m.Has(revision.Withdrawn(staticpod.APIServer)) && !m.Has(staticpod.APIServer.Manifest())
	}) && !state.Leader.Serving(ctx)
}

// inService tells a node that has to be rolled from one whose install is still to be finished.
func inService(member *run.Member) bool {
	if !member.Host.IsMaster() {
		return hasJoined(member)
	}
	return member.Established()
}

// runningRevision takes kubelet's word over the node's file. It goes by minor versions, since a
// patch image may bring a kubelet of its own.
func runningRevision(member *run.Member, node *corev1.Node, assumed string) (revision.Revision, error) {
	runs, err := revision.Read(member.Facts)
	runs.Kubernetes = cmp.Or(runs.Kubernetes, assumed)
	if kube.Registered(node) && runs.Towards == "" {
		if reported := node.Status.NodeInfo.KubeletVersion; minorOf(reported) > 0 && minorOf(reported) != minorOf(runs.Kubernetes) {
			runs.Kubernetes = reported
		}
	}
	return runs, err
}

func missingPods(state *run.Cluster, member *run.Member) (names []string) {
	for _, manifest := range manifests(state.Kubeadm) {
		if member.Host.IsMaster() && !member.Has(manifest) {
			names = append(names, strings.TrimSuffix(path.Base(manifest), ".yaml"))
		}
	}
	return names
}

// assignTurns puts the nodes that are unwell first, so that a run stops at one of them before it
// takes a healthy one out of service.
func assignTurns(ctx context.Context, state *run.Cluster, nodes map[string]*corev1.Node) {
	const (
		// Masters that lack a part go together, since none may be able to serve without the others.
		broken = iota
		begun
		down
		healthy
	)
	var masters, workers []*run.Member
	urgency, allWorkers := map[*run.Member]int{}, 0
	for _, member := range state.Members {
		if !member.Host.IsMaster() {
			allWorkers++
		}
		if member.Roll == nil {
			continue
		}
		node := nodes[member.Name()]
		serves, touched := kube.Ready(node), member.Roll.Mends || member.Roll.From.Towards != "" || len(member.Roll.Missing) > 0 || kube.CordonedForUpgrade(node)
		if member.Host.IsMaster() {
			masters, serves = append(masters, member), member.Serving(ctx)
		} else {
			workers = append(workers, member)
		}
		switch {
		case touched && !serves:
			urgency[member] = broken
		case touched:
			urgency[member] = begun
		case !serves:
			urgency[member] = down
		default:
			urgency[member] = healthy
		}
	}
	byUrgency := func(a, b *run.Member) int { return urgency[a] - urgency[b] }
	slices.SortStableFunc(masters, byUrgency)
	for i, master := range masters {
		if urgency[master] != broken {
			master.Roll.Turn = 1 + i
		}
	}
	slices.SortStableFunc(workers, byUrgency)
	for i, worker := range workers {
		worker.Roll.Turn = i / cmp.Or(state.Batch, max(1, allWorkers/10))
	}
}

// nextRollout returns what the cluster as a whole has yet to get, or nil.
func nextRollout(state *run.Cluster, previous *records.Record, from *base.Base) *records.Rollout {
	if previous == nil || !state.Leader.Started() {
		return nil
	}
	var rollout records.Rollout
	if previous.Rollout != nil {
		rollout = *previous.Rollout
	}
	upgrades := slices.ContainsFunc(state.Members, func(m *run.Member) bool { return m.Roll.Upgrades() })
	// A corrected base takes over an upgrade that has got stuck, and its backup.
	stuck := rollout.From != "" && slices.ContainsFunc(state.Members, func(m *run.Member) bool {
		return m.Roll.Upgrades() && m.Roll.From.Kubernetes == rollout.From && rollout.From != previous.Kubernetes
	})
	switch moved := previous.Kubernetes != from.Versions.Kubernetes; {
	case stuck:
	case upgrades && (moved || rollout.From == ""):
		rollout = records.Rollout{From: previous.Kubernetes, Proxy: rollout.Proxy}
	case moved:
		rollout = records.Rollout{Proxy: rollout.Proxy}
	}
	rollout.Proxy = rollout.Proxy || previous.Proxy != state.Kubeadm.ProxyDigest()
	if rollout == (records.Rollout{}) && previous.Rollout == nil && previous.Kubeadm == state.Kubeadm.Digest() {
		return nil
	}
	return &rollout
}
