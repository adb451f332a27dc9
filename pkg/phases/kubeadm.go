package phases

import (
	"context"
	"io"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/install"
	"github.com/slipway/slipway/internal/kubeadm"
	"github.com/slipway/slipway/internal/kubeadm/pki"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// The files by which kubeadm is driven, and by which its progress shows.
const (
	kubeadmFile   = install.ConfigDir + "/kubeadm.yaml"
	discoveryFile = "/run/slipway-discovery.conf"
	kubeletConf   = run.KubeletConf
	etcdJoinFile  = install.ConfigDir + "/kubeadm-join.yaml"
	bootstrapConf = pki.Dir + "/bootstrap-kubelet.conf"
)

const manifestDir = pki.Dir + "/manifests/"

func controlPlaneManifests() []string {
	return []string{manifestDir + "kube-apiserver.yaml", manifestDir + "kube-controller-manager.yaml", manifestDir + "kube-scheduler.yaml"}
}

func manifests(config *kubeadm.Config) []string {
	if config.ExternalEtcd() != nil {
		return controlPlaneManifests()
	}
	return append(controlPlaneManifests(), manifestDir+"etcd.yaml")
}

func lacksAny(member *run.Member, paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return !member.Has(path) })
}

func kubeadmNode(task *run.Task) kubeadm.Node {
	member := task.Member()
	node := kubeadm.Node{Name: member.Name(), Addresses: member.Addrs(), Taints: taintsOf(task.Cluster(), member.Host)}
	if member.Host.IsMaster() {
		node.PatchesDir = install.PatchesDir
	}
	return node
}

// kubeadmCall is one run of kubeadm on the task's node.
type kubeadmCall struct {
	// verb is init or join, and config the path of its file.
	verb, config string
	skipPhases   []string
	// discovery is the file with which a worker joins.
	discovery io.Reader
	// via is the master that the API's name leads to for this call alone, if any.
	via netip.Addr
}

func (c kubeadmCall) run(ctx context.Context, task *run.Task) error {
	args := []string{c.verb, "--config", c.config, "--skip-phases", strings.Join(c.skipPhases, ",")}
	if c.verb == "init" {
		args = append(args, "--skip-token-print")
	}
	if task.Verbose() {
		args = append(args, "--v=4") // from 6 on, requests are logged, and later their bodies
	}
	return await(ctx, task, "kubeadm "+c.verb, []string{install.KubeletUnit}, func(ctx context.Context) error {
		cmd := infradriver.Script("kubeadm", kubeadmScript, args...)
		if cmd.Stdin = c.discovery; c.via.IsValid() {
			cmd.Argv = append([]string{"unshare", "--mount", "--propagation", "private", "env", "SLIPWAY_VIA=" + c.via.String()}, cmd.Argv...)
		}
		return task.Node().Run(ctx, cmd)
	})
}
