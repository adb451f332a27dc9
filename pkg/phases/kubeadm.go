package phases

import (
	"context"
	"io"

	"github.com/slipway/slipway/internal/install"
	"github.com/slipway/slipway/internal/kubeadm"
	"github.com/slipway/slipway/internal/kubeadm/pki"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// The files by which kubeadm is driven, and by which its progress shows.
const (
	kubeadmFile    = install.ConfigDir + "/kubeadm.yaml"
	discoveryFile  = "/run/slipway-discovery.conf"
	kubeletConf    = pki.Dir + "/kubelet.conf"
	bootstrapConf  = pki.Dir + "/bootstrap-kubelet.conf"
	rootKubeconfig = "/root/.kube/config"
)

func manifests() []string {
	const dir = pki.Dir + "/manifests/"
	return []string{dir + "etcd.yaml", dir + "kube-apiserver.yaml", dir + "kube-controller-manager.yaml", dir + "kube-scheduler.yaml"}
}

func kubeadmNode(task *run.Task) kubeadm.Node {
	member := task.Member()
	node := kubeadm.Node{Name: member.Name(), Address: member.Address, Taints: taintsOf(task.Cluster(), member.Host)}
	if member.Host.IsMaster() {
		node.PatchesDir = install.PatchesDir
	}
	return node
}

// runKubeadm runs kubeadm with the node's configuration file. Only a join has a discovery file.
func runKubeadm(ctx context.Context, task *run.Task, discovery io.Reader, args ...string) error {
	what := "kubeadm " + args[0]
	args = append(args, "--config", kubeadmFile)
	if task.Verbose() {
		args = append(args, "--v=4") // from 6 on, requests are logged, and later their bodies
	}
	return await(ctx, task, what, []string{install.KubeletUnit}, func(ctx context.Context) error {
		cmd := infradriver.Script("kubeadm", kubeadmScript, args...)
		cmd.Stdin = discovery
		return task.Node().Run(ctx, cmd)
	})
}
