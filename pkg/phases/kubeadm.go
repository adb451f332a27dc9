package phases

import (
	"context"
	"io"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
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
	// kubeadm.sh makes this a worker's current certificate.
	firstKubeletCert = "/var/lib/kubelet/pki/kubelet-client-first.pem"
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

// writeRevision notes that kubeadm has configured the node from the run's base and settings.
func writeRevision(ctx context.Context, task *run.Task) error {
	file, err := revisionFile(ctx, task)
	if err != nil {
		return err
	}
	return task.Node().WriteFiles(ctx, file)
}

func revisionFile(ctx context.Context, task *run.Task) (infradriver.File, error) {
	from, err := task.Cluster().Bases.Any(ctx, task)
	if err != nil {
		return infradriver.File{}, err
	}
	return wantedRevision(task.Cluster(), task.Member(), from).File(), nil
}

// initPhasesBut lists the phases of `kubeadm init` to skip. Slipway does their work itself.
func initPhasesBut(wanted ...string) []string {
	return slices.DeleteFunc([]string{
		"preflight", "certs", "kubeconfig", "etcd", "control-plane", "kubelet-start", "wait-control-plane", "upload-config",
		"upload-certs", "mark-control-plane", "bootstrap-token", "kubelet-finalize", "addon", "show-join-command",
	}, func(phase string) bool { return slices.Contains(wanted, phase) })
}

// kubeadmInit runs the named phases of `kubeadm init`.
func kubeadmInit(ctx context.Context, task *run.Task, wanted ...string) error {
	return kubeadmCall{verb: "init", config: kubeadmFile, skipPhases: initPhasesBut(wanted...)}.run(ctx, task)
}

// renderFiles returns the files that the named phases of `kubeadm init` would write.
func renderFiles(ctx context.Context, task *run.Task, config []byte, phases ...string) (*revision.Rendering, error) {
	return revision.Render(ctx, task.Node(), config, "init", "--skip-token-print", "--skip-phases", strings.Join(initPhasesBut(phases...), ","))
}

// kubeadmPhase runs `kubeadm init phase`, which unlike kubeadmInit counts no add-on as disabled.
func kubeadmPhase(ctx context.Context, task *run.Task, phase ...string) error {
	return kubeadmCall{verb: "init", config: kubeadmFile, onlyPhase: phase}.run(ctx, task)
}

// uploadConfig stores the settings from which nodes join.
func uploadConfig(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	if err := kubeadmPhase(ctx, task, "upload-config", "all"); err != nil {
		return err
	}
	return state.API.AddAPINames(ctx, state.Record.ExtraSANs)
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
	if task.Verbose() {
		args = append(args, "--v=4") // from 6 on, requests are logged, and later their bodies
	}
	return await(ctx, task, "kubeadm "+c.verb, []string{install.KubeletUnit}, func(ctx context.Context) error {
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
