package controlplane

import (
	"context"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/nodecerts"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/pkg/infradriver"
)

// KubeletCertStep gives a node the certificate by which the API server knows its kubelet.
func KubeletCertStep() run.Step {
	return run.Step{What: "issue kubelet's serving certificate", Needed: kubeletCertLeft, Do: issueKubeletCert}
}

// joiningKubeletCertStep leaves it out of the plan for a new node, and for one that gets it ahead of its turn in an upgrade.
func joiningKubeletCertStep(member *run.Member) run.Step {
	step := KubeletCertStep()
	if !member.Started() {
		step.Kind = plan.Implied
	}
	step.Needed = func(ctx context.Context, task *run.Task) (bool, error) {
		if task.Planning() && task.Member().Upgrade != nil {
			return false, nil
		}
		return kubeletCertLeft(ctx, task)
	}
	return step
}

func kubeletOf(member *run.Member) pki.Kubelet {
	return pki.Kubelet{Node: member.Name, Addresses: member.Addrs()}
}

func kubeletCertLeft(_ context.Context, task *run.Task) (bool, error) {
	state, member := task.State(), task.Member()
	if issues := state.Kubeadm.IssuesKubeletCerts(); !issues || state.Authority == nil || member.Facts == nil {
		return issues, nil
	}
	held := member.Facts.Contents
	return !state.Authority.ServesKubelet(kubeletOf(member), held[pki.KubeletCertPath], held[pki.KubeletKeyPath]), nil
}

func issueKubeletCert(ctx context.Context, task *run.Task) error {
	state, member := task.State(), task.Member()
	files, err := nodecerts.ServingFiles(state.Authority, kubeletOf(member), state.File.Spec.PKI.Validity.Duration())
	if err != nil {
		return err
	}
	if !member.Started() {
		return task.Node().WriteFiles(ctx, files...)
	}
	mark := install.RestartMark(install.KubeletUnit)
	if err := task.Node().WriteFiles(ctx, append([]infradriver.File{mark}, files...)...); err != nil || !member.RunsKubelet() && member.Upgrade != nil {
		return err // the node's turn starts a stopped kubelet
	}
	if err := task.Systemctl(ctx, "restart", install.KubeletUnit); err != nil {
		return err
	}
	return task.Node().Run(ctx, infradriver.Command{Argv: []string{"rm", "-f", mark.Path}})
}
