package controlplane

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

// JoinWorker joins a worker into a Node that was made for it.
func JoinWorker(_ context.Context, task *run.Task) (run.Steps, error) {
	return run.Steps{
		{What: "forget the machine that had this name", Needed: predecessorLeft, Do: guard.DeletePredecessor},
		writeNodeStep(),
		joiningKubeletCertStep(task.Member()),
		{What: "join", Needed: run.IfAPIAnswers(joinLeft), Do: join},
	}, nil
}

// predecessorLeft finds the Node of a machine that was since wiped or replaced. kubeadm does not
// join while that counts as Ready.
func predecessorLeft(ctx context.Context, task *run.Task) (bool, error) {
	if task.Member().Joined() || !task.APIAnswers(ctx) {
		return false, nil
	}
	node, err := task.State().API.Node(ctx, task.Member().Name)
	return kube.Ready(node), err
}

// joinLeft also counts a token that an interrupted join left behind.
func joinLeft(ctx context.Context, task *run.Task) (bool, error) {
	api, member := task.State().API, task.Member()
	if !member.Joined() || member.Facts.Has(snapshot.BootstrapConf) {
		return true, nil
	}
	node, err := api.Node(ctx, member.Name)
	if err != nil {
		return false, err
	}
	tokens, err := api.Tokens(ctx, member.Name)
	return !kube.Registered(node) || len(tokens) > 0, err
}

func join(ctx context.Context, task *run.Task) (err error) {
	state, name := task.State(), task.Member().Name
	token, err := state.API.CreateToken(ctx, name)
	if err != nil {
		return err
	}
	defer func() {
		cleanupCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		err = errors.Join(err, state.API.DeleteTokens(cleanupCtx, name))
	}()
	// The file carries the CA itself, so the node trusts no server that the CA has not signed.
	discovery, err := pki.DiscoveryKubeconfig("https://"+state.Kubeadm.Cluster.ControlPlaneEndpoint, state.Authority.CACert(), token)
	if err != nil {
		return err
	}
	config, err := state.Kubeadm.JoinFile(KubeadmNode(task), kubeadm.Join{DiscoveryFile: discoveryFile})
	if err != nil {
		return err
	}
	certificate, err := firstCertificate(task)
	if err != nil {
		return err
	}
	if err := task.Node().WriteFiles(ctx, append(certificate, infradriver.NewFile(snapshot.KubeadmFile, 0o600, config), revisionFile(task))...); err != nil {
		return err
	}
	call := kubeadmCall{verb: "join", config: snapshot.KubeadmFile, skipPhases: []string{"preflight"}, discovery: bytes.NewReader(discovery)}
	if err := call.run(ctx, task); err != nil {
		return err
	}
	return task.Watch(ctx, "kubelet to register", []string{install.KubeletUnit}, func(ctx context.Context) error {
		return state.API.AwaitNode(ctx, name, kube.Registered)
	})
}

// firstCertificate spares kubelet the wait for the controller manager to sign one, during which all
// its watches fail and back off. Users who have settings for that signing get what these give.
func firstCertificate(task *run.Task) ([]infradriver.File, error) {
	state, member := task.State(), task.Member()
	if member.Joined() || state.Kubeadm.SetsSigning() {
		return nil, nil
	}
	pair, err := state.Authority.RenewKubelet(member.Name, nil)
	return []infradriver.File{infradriver.NewFile(firstKubeletCert, 0o600, pair)}, err
}
