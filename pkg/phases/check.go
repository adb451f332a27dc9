package phases

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Check finds the images and judges the Clusterfile against them, on the operator's side.
func (builtin) Check() Phase {
	return Phase{
		Name: "Check",
		Left: func(ctx context.Context, public *Task) ([]string, error) {
			task := public.inner()
			for _, notice := range task.Cluster().File.Notices() {
				task.Warn(notice)
			}
			err := check(ctx, task)
			var left []string
			for _, name := range task.Cluster().Images.Missing {
				left = append(left, "pull "+name)
			}
			return left, err
		},
		Do: func(ctx context.Context, public *Task) error {
			task := public.inner()
			if err := task.Cluster().Images.Pull(ctx, task); err != nil {
				return err
			}
			return check(ctx, task)
		},
	}
}

func check(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	var secretsErr, copiesErr error
	state.Secrets, secretsErr = state.File.Secrets()
	state.Copies, copiesErr = run.ReadCopies(state.File.Spec.Files)
	if err := errors.Join(secretsErr, copiesErr); err != nil {
		return run.Invalid{Err: err}
	}
	if err := state.Images.Find(state.File.Spec.Image); err != nil {
		return err
	}
	if len(state.Images.Bases) > 0 {
		if err := state.Bases.Choose(state.Images.Bases); err != nil {
			return err
		}
	}
	// A missing image may be a patch, so the rest is judged once it is here.
	if state.Images.WillPull() {
		return nil
	}
	return checkSettings(ctx, task)
}

func checkSettings(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	from, err := state.Bases.Any(ctx, task)
	if err != nil {
		return err
	}
	if state.Kubeadm, err = mergeKubeadm(state.File, from, kernelTraits{proxyMode: from.ProxyModes[0]}); err != nil {
		return run.Invalid{Err: err}
	}

	state.Kubernetes = from.Versions.Kubernetes
	problems, err := checkImages(ctx, task, from)
	if err != nil {
		return err
	}
	hosts := state.File.Hosts()
	trial := records.Record{}
	for _, host := range hosts {
		trial.Nodes = append(trial.Nodes, records.Node{Name: host.String()})
		if _, moved := host.KubeletArgs["root-dir"]; moved {
			problems.Addf("", "kubeletExtraArgs: root-dir must be the same on every node: set it in InitConfiguration and JoinConfiguration")
		}
	}
	for _, tree := range dataTrees(state) {
		if !strings.HasPrefix(tree, "/") || tree == "/" || strings.ContainsAny(tree, "\\\t\n") {
			problems.Addf("", "%q cannot be a data folder: name an absolute one of its own, without backslashes or tabs", tree)
		}
	}
	problems.Add("", trial.AssignPodCIDRs(state.File.Spec.Network.PodPrefixes(), state.Kubeadm.NodeMaskSize))
	problems.Add("", checkRuntimes(state, from))
	problems.Add("", checkStorage(state, from))
	_, err = runtimeOf(state.File)
	problems.Add("", err)
	if mode := string(state.Kubeadm.Proxy.Mode); !state.Kubeadm.Cluster.Proxy.Disabled && !slices.Contains(from.ProxyModes, mode) {
		problems.Addf("", "KubeProxyConfiguration: the kube-proxy of %s has no mode %q: use %s", from.Name, mode, strings.Join(from.ProxyModes, " or "))
	}
	if !state.Kubeadm.Cluster.DNS.Disabled && !slices.ContainsFunc(hosts, func(h clusterfile.Host) bool { return admitsDNS(taintsOf(state, h)) }) {
		problems.Addf("", "every node has a taint that keeps cluster DNS off it: leave one node untainted")
	}
	if len(problems) > 0 {
		return run.Invalid{Err: problems}
	}
	return nil
}
