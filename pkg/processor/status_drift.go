package processor

import (
	"context"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// examination is a closer look at a node that holds a part of the cluster.
type examination struct {
	member    *run.Member
	inventory install.Inventory
	// known answers the inventory's DriftQuestions, unless there is an err.
	known *facts.Facts
	err   error
	// apiErr says why a master's own API server is not ready.
	apiErr error
	// controllersErr says which of its other programs does not run.
	controllersErr error
}

func (s *session) examine(ctx context.Context, record *records.Record) []examination {
	const patience = 45 * time.Second
	var examined []examination
	for _, member := range s.cluster.All() {
		if member.Facts != nil && s.cluster.Holds(member) {
			examined = append(examined, examination{member: member})
		}
	}
	var group errgroup.Group
	group.SetLimit(defaultConcurrency)
	for i := range examined {
		each := &examined[i]
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			if each.inventory, _, each.err = install.ReadInventory(each.member.Facts); each.err == nil {
				questions := each.inventory.DriftQuestions()
				questions.Files = append(questions.Files, staticPods(each.member)...)
				questions.Contents = append(questions.Contents, staticpod.Etcd.Manifest())
				for _, image := range imagesNotRun(record) {
					questions.Files = append(questions.Files, app.PatchMark(image))
				}
				each.known, each.err = facts.Gather(ctx, each.member.Node, questions)
			}
			if each.member.Client != nil && each.member.Loss == "" {
				if each.apiErr = each.member.Client.Ready(ctx); each.apiErr == nil {
					each.controllersErr = each.member.CheckControllers(ctx)
				}
			}
			return nil
		})
	}
	_ = group.Wait() // each examination has its own errors
	return examined
}

func staticPods(member *run.Member) []string {
	if !member.Host.IsMaster() {
		return nil
	}
	pods := []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}
	// With an external etcd, no master has its CA's key.
	if _, local := member.PKI()["pki/etcd/ca.key"]; local {
		pods = append(pods, "etcd")
	}
	for i, pod := range pods {
		pods[i] = path.Join(pki.Dir, "manifests", pod+".yaml")
	}
	return pods
}

func (h *Health) addDrift(node string, drift ...string) {
	for _, what := range drift {
		h.addf(ProblemDrift, node, "%s; `slipway apply` repairs it", what)
	}
}

func (s *session) judgeDrift(ctx context.Context, health *Health, record *records.Record, examined []examination) {
	applied, err := recordedFile(record)
	if err != nil {
		health.Warnings = append(health.Warnings, "labels, taints and copied files are not compared: "+err.Error())
	}
	var copies []string
	for _, file := range applied.Spec.Files {
		copies = append(copies, file.To)
	}
	for _, each := range examined {
		if each.err != nil {
			health.addf(ProblemNode, nameOf(each.member), "the node cannot be examined: %s", brief(each.err))
		} else {
			health.addDrift(nameOf(each.member), each.drift(record, copies)...)
		}
	}
	if record == nil {
		return
	}
	health.judgeRecord(record, examined)
	if !slices.ContainsFunc(examined, func(e examination) bool {
		return e.member == s.cluster.Leader && e.member.Client != nil && e.member.Loss == "" && e.apiErr == nil
	}) {
		return
	}
	nodes, err := s.cluster.API.Nodes(ctx)
	if err != nil {
		health.addf(ProblemAPI, "", "%s", brief(err))
	}
	health.judgeLabels(nodes, applied, record)
	health.checkConditions(nodes)
	health.checkVolumes(ctx, s.cluster)
}

func (e examination) drift(record *records.Record, copies []string) []string {
	if e.inventory.Cluster == "" {
		return []string{"nothing of the cluster is installed here"}
	}
	drift := e.inventory.Drift(e.known, copies)
	if !e.known.Has(install.KubeletConfig) {
		return append(drift, "kubelet has no configuration")
	}
	if node, recorded := record.Node(e.member.Name()); recorded && !node.Leaving {
		drift = append(drift, run.NetworkOf(record).Drift(node.Name, e.known)...)
	}
	for _, manifest := range staticPods(e.member) {
		if !e.known.Has(manifest) {
			drift = append(drift, "the static pod "+manifest+" is missing")
		}
	}
	if registry := e.known.Units[install.RegistryUnit]; record != nil && len(record.Served) > 0 && registry.Enabled && !registry.Active {
		drift = append(drift, install.RegistryUnit+" is not running")
	}
	return drift
}

// judgeRecord finds what a run has begun and not finished.
func (h *Health) judgeRecord(record *records.Record, examined []examination) {
	if rollout := record.Rollout; rollout != nil && rollout.From != "" {
		h.addDrift("", "the upgrade from "+rollout.From+" to "+record.Kubernetes+" has not ended")
	} else if rollout != nil {
		h.addDrift("", "changed kubeadm settings have not reached every node")
	}
	for _, node := range record.Nodes {
		if node.Leaving {
			h.addDrift(node.Name, "the node is half removed")
		}
	}
	for _, owed := range record.Owed {
		h.addDrift(owed.Node, "the "+string(owed.Action)+" hook "+owed.Hook+" has not run")
	}
	for _, image := range imagesNotRun(record) {
		// The record does not say which images are patches, whose runs are marked on each node instead.
		patched := func(e examination) bool { return e.known != nil && e.known.Has(app.PatchMark(image)) }
		if !slices.ContainsFunc(examined, patched) {
			h.addDrift("", "the image "+image+" has not run")
		}
	}
}

// imagesNotRun passes over the first image, which is the base.
func imagesNotRun(record *records.Record) (names []string) {
	if record == nil {
		return nil
	}
	for i, image := range record.Images {
		if i > 0 && image.Ran == "" {
			names = append(names, image.Name)
		}
	}
	return names
}

func (h *Health) judgeLabels(nodes []corev1.Node, applied *clusterfile.Clusterfile, record *records.Record) {
	for _, host := range applied.Hosts() {
		name := host.Name
		if recorded, found := record.NodeAt(records.Login{Address: host.Address, Port: host.Port}); found {
			name = recorded.Name
		}
		var taints []corev1.Taint
		for _, taint := range host.Taints {
			taints = append(taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
		}
		if i := slices.IndexFunc(nodes, func(n corev1.Node) bool { return n.Name == name }); i >= 0 {
			h.addDrift(name, kube.NodeDrift(&nodes[i], host.Labels, taints)...)
		}
	}
}
