package controlplane

import (
	"context"
	_ "embed"
	"io"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed kubeadm.sh
var kubeadmScript string

const (
	discoveryFile = "/run/slipway-discovery.conf"
	// kubeadm.sh makes this a worker's current certificate.
	firstKubeletCert = "/var/lib/kubelet/pki/kubelet-client-first.pem"
)

// revisionFile notes that kubeadm has configured the node from the run's base and settings.
func revisionFile(task *run.Task) infradriver.File {
	return task.State().Revision(task.Member().Host.IsMaster()).File()
}

// WriteInitFile gives the task's master the settings for `kubeadm init`.
func WriteInitFile(ctx context.Context, task *run.Task) error {
	content, err := task.State().Kubeadm.InitFile(KubeadmNode(task))
	if err != nil {
		return err
	}
	return task.Node().WriteFiles(ctx, infradriver.NewFile(snapshot.KubeadmFile, 0o600, content))
}

// KubeadmNode describes the task's node to kubeadm.
func KubeadmNode(task *run.Task) kubeadm.Node {
	member := task.Member()
	node := kubeadm.Node{Name: member.Name, Addresses: member.Addrs(), Taints: task.State().Taints(member.Host)}
	if member.Host.IsMaster() {
		node.PatchesDir = install.PatchesDir
	}
	return node
}

// initPhasesBut lists the phases of `kubeadm init` to skip. Slipway does their work itself.
func initPhasesBut(wanted ...string) []string {
	return slices.DeleteFunc([]string{
		"preflight", "certs", "kubeconfig", "etcd", "control-plane", "kubelet-start", "wait-control-plane", "upload-config",
		"upload-certs", "mark-control-plane", "bootstrap-token", "kubelet-finalize", "addon", "show-join-command",
	}, func(phase string) bool { return slices.Contains(wanted, phase) })
}

// KubeadmInit runs the named phases of `kubeadm init`.
func KubeadmInit(ctx context.Context, task *run.Task, wanted ...string) error {
	return kubeadmCall{verb: "init", config: snapshot.KubeadmFile, skipPhases: initPhasesBut(wanted...)}.run(ctx, task)
}

// RenderFiles returns the files that the named phases of `kubeadm init` would write.
func RenderFiles(ctx context.Context, task *run.Task, config []byte, phases ...string) (*revision.Rendering, error) {
	return revision.Render(ctx, task.Node(), config, "init", "--skip-token-print", "--skip-phases", strings.Join(initPhasesBut(phases...), ","))
}

// KubeadmPhase runs `kubeadm init phase`, which unlike KubeadmInit counts no add-on as disabled.
func KubeadmPhase(ctx context.Context, task *run.Task, phase ...string) error {
	return kubeadmCall{verb: "init", config: snapshot.KubeadmFile, onlyPhase: phase}.run(ctx, task)
}

// UploadConfig stores the settings from which nodes join.
func UploadConfig(ctx context.Context, task *run.Task) error {
	state := task.State()
	if err := KubeadmPhase(ctx, task, "upload-config", "all"); err != nil {
		return err
	}
	return state.API.AddAPINames(ctx, state.Record().ExtraSANs)
}

// kubeadmCall is one run of kubeadm on the task's node.
type kubeadmCall struct {
	// verb is init or join, and config the path of its file.
	verb, config string
	// The call has either phases to skip, or the words that name one.
	skipPhases, onlyPhase []string
	// discovery is the file with which a worker joins.
	discovery io.Reader
	// via is the master that the API's name leads to for this call alone, if any.
	via netip.Addr
	// leavesKubelet keeps kubeadm from restarting it.
	leavesKubelet bool
	// beside are phases of `kubeadm init` that run at the same time, each in a kubeadm of its own.
	beside []string
}

func (c kubeadmCall) run(ctx context.Context, task *run.Task) error {
	args := []string{c.verb, "--config", c.config, "--skip-phases", strings.Join(c.skipPhases, ",")}
	if c.onlyPhase != nil {
		args = slices.Concat([]string{c.verb, "phase"}, c.onlyPhase, []string{"--config", c.config})
	} else if c.verb == "init" {
		args = append(args, "--skip-token-print")
	}
	if task.State().Settings.Verbose {
		args = append(args, "--v=4") // from 6 on, requests are logged, and later their bodies
	}
	return task.Watch(ctx, "kubeadm "+c.verb, []string{install.KubeletUnit}, func(ctx context.Context) error {
		cmd := infradriver.Script("kubeadm", kubeadmScript, args...)
		if cmd.Stdin = c.discovery; c.via.IsValid() {
			cmd.Argv = append([]string{"unshare", "--mount", "--propagation", "private", "env", "SLIPWAY_VIA=" + c.via.String()}, cmd.Argv...)
		}
		if c.leavesKubelet {
			cmd.Argv = append([]string{"env", "SLIPWAY_LEAVE_KUBELET=1"}, cmd.Argv...)
		}
		if len(c.beside) > 0 {
			cmd.Argv = append([]string{"env", "SLIPWAY_BESIDE=" + strings.Join(c.beside, " ")}, cmd.Argv...)
		}
		return task.Node().Run(ctx, cmd)
	})
}
